"""Random Go template expressions over Sprig's and Helm's functions, and the values that they run on."""

import json
import random
from typing import Any

VALUES: dict[str, Any] = {
    "s": "text",
    "i": 3,
    "big": 12000000,
    "f": 1.5,
    "no": False,
    "list": [1, "two", None, True, {"k": "v"}, [2.5]],
    "strs": ["b", "a", "b"],
    "empty": {},
    "map": {"a": 1, "b": {"c": "", "d": [], "e": {"f": 0}}, "n": None, "Z": "z"},
}

# Each letter is a parameter; a `*` repeats the one before. The last letter is the result.
# s string, i int, f float, b bool, l list, d dict, t time, a anything; the others are kinds of string (see `Template`).
SIGNATURES = {
    "trim upper lower title untitle nospace initials swapcase snakecase camelcase kebabcase b64enc b32enc": "ss",
    "sha1sum sha256sum adler32sum regexQuoteMeta": "ss",
    "b64dec b32dec": "Bs",
    "base dir clean ext": "Ps",
    "trimAll trimPrefix trimSuffix": "sss",
    "contains hasPrefix hasSuffix": "ssb",
    "trunc abbrev repeat indent nindent wrap": "iss",
    "substr abbrevboth": "iiss",
    "wrapWith": "isss",
    "replace": "ssss",
    "plural": "ssis",
    "quote squote cat print println html js urlquery": "a*s",
    "printf": "Fa*s",
    "toString toYaml toYamlPretty toJson toPrettyJson toRawJson toToml mustToJson typeOf kindOf": "as",
    "join": "sas",
    "splitList": "ssl",
    "split": "ssd",
    "splitn": "sisd",
    "toStrings sortAlpha": "al",
    "int len": "ai",
    "atoi": "Ni",
    "int64 toDecimal add1 float64 floor ceil add1f": "na",
    "add mul max min addf subf mulf divf maxf minf": "nn*a",
    "sub div mod": "nna",
    "round": "nif",
    "seq": "i*s",
    "until": "il",
    "untilStep": "iiil",
    "default": "aaa",
    "coalesce and or": "aa*a",
    "empty not all any": "ab",
    "eq ne lt le gt ge deepEqual": "aab",
    "ternary": "aaba",
    "deepCopy": "aa",
    "list": "a*l",
    "append prepend without": "lal",
    "first last": "la",
    "rest initial reverse compact uniq": "ll",
    "concat": "l*l",
    "has": "alb",
    "slice": "li*l",
    "chunk": "ill",
    "index": "dK*a",
    "dict": "KaKad",
    "get": "dKa",
    "hasKey": "dKb",
    "set": "dKnd",
    "unset": "dKd",
    "pick omit": "dK*d",
    "pluck": "Kd*l",
    "dig": "KKada",
    "merge mergeOverwrite": "dd*d",
    "fromYaml fromJson": "Jd",
    "fromYamlArray fromJsonArray": "Jl",
    "regexMatch mustRegexMatch": "Rsb",
    "regexFind": "Rss",
    "regexFindAll regexSplit": "Rsil",
    "regexReplaceAll regexReplaceAllLiteral": "RsXs",
    "semver": "Va",
    "semverCompare": "CVb",
    "urlParse": "Ud",
    "date": "Lts",
    "dateInZone": "LtZs",
    "dateModify": "Dtt",
    "toDate": "LTt",
    "unixEpoch": "ts",
    "duration": "Ns",
    "durationRound": "Ds",
    "tpl": "Sas",
}

# A string of each kind is a few of its pieces in a row.
PIECES = {
    "s": "a|b|Foo|BAR|x1|2|20| |  |-|_|.|,|\n|\t|é|ß|世|😀|'|\"|\\|<|&|: |#|%|true|null|1e3|/|\u00a0|\r|ǆ|long words go here ",
    "B": "YQ|YWJj|=|==|\n|ME|MFRGG|====|A|!| ",
    "P": "/|/|a|b.c|.|..|.d",
    "N": "0|1|7|9|-|+|.|.0|e|x|_|00|0x1|99999999999",
    "K": "a|b|c|e|n|k",
    "F": "%v|%s|%d|%q|%5v|%-6s|%05d|%.2f|%x|%X|%+v|%#v|%t|%T|%e|%g|%08.3f|% d|%c|%U|%o|%b|%[2]v|%*d|%.*s|%%|%|%#x|%+q|%.3g|%#g|:",
    "R": "a|b|.|\\d|\\w|\\s|\\b|[a-z]|[^a]|(|)|(o+)|(?P<n>.)|*|+|?|*?|{1,2}|{|^|$|(?i)|\\.|[[:alpha:]]|\\pL|-|]|\\",
    "X": "$1|${1}|$n|${n}|$|$$|$0|x|{|}|$2|-",
    "V": "1|1.2|1.2.3|v1.2.3|0.0.1|2.0.0|0.1.0|-rc.1|-0|+b|.0",
    "C": ">=|<|^|~|!=|=|1|1.2|1.2.3|1.x|*|0|0.1|-0| |, | - |v2|<=|>",
    "U": "http://|s3:|//|u:p%40@|Host|[::1]|:80|/a b|/%2F|?q=1|#f|%|:|@|.|/",
    "L": "2006|06|01|1|Jan|January|02|2|_2|002|Mon|15|03|3|04|05|5|PM|.000|.999|MST|Z07:00|-0700|-07|-|:| |T",
    "T": "2021|21|03|3|Mar|march|04|31|Thu|17|59|PM|.5|.123|UTC|CET|Z|+02:00|-0730|-|:| |T",
    "Z": "UTC|Local|Asia/Tokyo|America/New_York|nope",
    "D": "1h|-|30m|1.5s|400h|2ms|9000h|0|d|.",
    "J": '{|}|[|]|"a"|:|: |,|1|-0|1.50|1e3|true|null| |\n|- |a: |  b: |"\\u00e9"|~|0x1|yes|#|\'|&x |*x|>',
    "S": "{{.}}|{{- |{{ | }}| -}}|x| |\n|.a|1|{{if .}}|{{else}}|{{end}}|{{range .}}|{{$x := 1}}|{{$x}}|(|)|/* */",
}
SMALL_NUMBERS = ["0", "1", "2", "3", "5", "-1", "-4", "10", "1.0"]
NUMBERS = [*SMALL_NUMBERS, "2.5", "0.1", "-0.5", "1e6", "1e21", "1e-7", "9223372036854775807", "'a'", "0x1F"]
FIELDS = {
    "s": [".Values.s", ".Release.Name"],
    "n": [".Values.i", ".Values.big", ".Values.f", ".Values.missing"],
    "b": [".Values.no", "true"],
    "l": [".Values.list", ".Values.strs", "list", "$l"],
    "d": [".Values.map", ".Values.empty", "dict", ".Values.map.b", "$d", "(.Values.missing)"],
    "t": ['(toDate "2006-01-02T15:04:05Z07:00" "2021-03-04T17:06:07.25+02:00")', '(toDate "2006" "1999")'],
    "a": ["nil", ".Values.map.n", ".Values.map.b.e.f", "$d.a", "(.Values.map.n).x", ".Capabilities.KubeVersion"],
}


class Template:
    """Makes templates that mostly have the right types, and now and then do not."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.functions = [(name, signature) for names, signature in SIGNATURES.items() for name in names.split()]

    def literal(self, kind: str) -> str:
        count = 1 if kind in "KZ" else self.rng.choice([1, 1, 2, 2, 3, 4, 6, 12 if kind == "s" else 5])
        return json.dumps("".join(self.rng.choices(PIECES[kind].split("|"), k=count)), ensure_ascii=False)

    def operand(self, kind: str, depth: int) -> str:
        if self.rng.random() < 0.02 or (kind == "a" and self.rng.random() < 0.9):
            kind = self.rng.choice("ssinnbldd")
        if depth > 0 and kind in "sibldta" and self.rng.random() < 0.5:
            return f"({self.call(kind, depth - 1)})"
        if kind == "i":
            return self.rng.choice(SMALL_NUMBERS)
        if kind == "n":
            return self.rng.choice([*NUMBERS, *FIELDS["n"], self.literal("N"), self.literal("N")])
        if kind in PIECES and (kind != "s" or self.rng.random() < 0.9):
            return self.literal(kind)
        return self.rng.choice(FIELDS[kind])

    def call(self, kind: str, depth: int) -> str:
        name, signature = self.rng.choice([entry for entry in self.functions if kind in ("a", entry[1][-1])])
        kinds: list[str] = []
        for letter in signature[:-1]:
            kinds += [kinds.pop()] * self.rng.randrange(4) if letter == "*" else [letter]
        operands = [self.operand(kind, depth) for kind in kinds]
        if operands and self.rng.random() < 0.2:
            return f"{operands.pop()} | {name} {' '.join(operands)}"
        return " ".join([name, *operands])

    def statement(self, depth: int) -> str:
        value, body = self.operand("a", 1), self.statement(depth - 1) if depth else "{{ $v }}"
        return self.rng.choice(
            [
                f"{{{{ if $v := {value} }}}}{body}{{{{ else }}}}-{{{{ $v }}}}{{{{ end }}}}",
                f"{{{{ with {value} -}}}} {{{{ . }}}}{{{{ else with $v }}}}{body}{{{{ end }}}}",
                f"{{{{ range $k, $v := {self.operand(self.rng.choice('ld'), 1)} }}}}{{{{ $k }}}}{body}{{{{ end }}}}",
                f"{{{{ range $v = until 3 }}}}{body}{{{{ if $v }}}}{{{{ break }}}}{{{{ end }}}}{{{{ end }}}}",
                f"{{{{ $v = {value} }}}} {{{{- $v.a }}}}{body}",
            ]
        )

    def make(self) -> str:
        if self.rng.random() < 0.1:
            return "{{ $v := 1 }}" + self.statement(2)
        shown = self.rng.choice(["", "", " | toJson", ' | printf "%#v"'])
        return f"{{{{ {self.call('a', self.rng.choice([0, 0, 1, 2]))}{shown} }}}}"
