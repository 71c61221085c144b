-- docs/store-format.md describes these tables. A migration never changes once it is released.

CREATE TABLE store (
    version BIGINT NOT NULL,
    writes BIGINT NOT NULL
);
INSERT INTO store VALUES (0, 0);

CREATE TABLE entities (
    id TEXT NOT NULL PRIMARY KEY,
    type TEXT NOT NULL,
    space TEXT NOT NULL,
    slug TEXT NOT NULL,
    belongs_to TEXT NOT NULL,
    refers_to TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (type, space, slug)
);
CREATE INDEX entities_by_holder ON entities (belongs_to) WHERE belongs_to <> '';
CREATE INDEX entities_by_reference ON entities (refers_to) WHERE refers_to <> '';

CREATE TABLE revisions (
    unit TEXT NOT NULL,
    number BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (unit, number)
);

CREATE TABLE marks (
    tag TEXT NOT NULL,
    unit TEXT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (tag, unit)
);
CREATE INDEX marks_by_unit ON marks (unit, number);

CREATE TABLE texts (
    digest TEXT NOT NULL PRIMARY KEY,
    content TEXT NOT NULL
);

CREATE TABLE tokens (
    digest TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE sign_ins (
    digest TEXT NOT NULL PRIMARY KEY,
    token TEXT NOT NULL,
    expires BIGINT NOT NULL
);
