//! Several servers on one PostgreSQL, and what happens when they or it fail.

use std::collections::BTreeSet;
use std::sync::RwLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use forelook_store::Location;
use forelook_store::testing::Postgres;
use serde_json::{Value, json};

use super::user::{User, assert_has, column, deployment, upload_of, wait_until};
use super::{Served, http};
use crate::support::Sandbox;

const CLIENTS: usize = 32;
const UNITS: [&str; 5] = ["a", "b", "c", "d", "e"];

fn replica(location: &Location) -> Served {
    Served::on(Sandbox::new(&[]), location.clone(), "127.0.0.1:0", &["--max-rate", "100000"])
}

#[derive(Default)]
struct Load {
    urls: RwLock<[String; 2]>,
    token: String,
    is_over: AtomicBool,
    /// By replica.
    acknowledged: [AtomicUsize; 2],
    unanswered: AtomicUsize,
    unavailable: AtomicUsize,
    /// Replies that no fault explains.
    wrong: RwLock<Vec<String>>,
}

/// Stops the clients even if the test fails, since their scope waits for them.
struct Stop<'l>(&'l AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

impl Load {
    fn write(&self, replica: usize, line: &str, body: Value) -> bool {
        let (url, bearer) = (self.urls.read().unwrap()[replica].clone(), format!("Bearer {}", self.token));
        match http::send(&url, line, &[("authorization", &bearer)], &body.to_string()) {
            Ok(reply) if reply.status == 200 => {
                self.acknowledged[replica].fetch_add(1, SeqCst);
                return true;
            }
            Ok(reply) if reply.status == 503 => _ = self.unavailable.fetch_add(1, SeqCst),
            Ok(reply) => self.wrong.write().unwrap().push(reply.error()),
            Err(_) => _ = self.unanswered.fetch_add(1, SeqCst),
        }
        std::thread::sleep(Duration::from_millis(100));
        false
    }

    /// Each round uploads the client's own Space, and edits the Unit that all share. It gives the rounds in which each
    /// was acknowledged.
    fn client(&self, client: usize) -> [Vec<u32>; 2] {
        let (mut uploads, mut edits) = (Vec::new(), Vec::new());
        for round in (1..).take_while(|_| !self.is_over.load(SeqCst)) {
            let (replica, upload) = ((client + round as usize) % 2, upload_of(&format!("c{client}"), UNITS, round));
            uploads.extend(self.write(replica, "POST /api/upload", upload).then_some(round));
            let arguments = [format!("c{client}-{round}"), "done".into()];
            let edit = json!({"Selection": {"Space": "all-base"}, "Name": "set-annotation", "Arguments": arguments});
            edits.extend(self.write(replica, "POST /api/function", edit).then_some(round));
        }
        [uploads, edits]
    }

    /// There are more than were in flight, so some were sent after this call.
    fn wait_for_writes(&self, replicas: &[usize]) {
        let counts = || Vec::from_iter(replicas.iter().map(|replica| self.acknowledged[*replica].load(SeqCst)));
        let before = counts();
        wait_until("writes go through", || counts().iter().zip(&before).all(|(now, then)| *now > then + CLIENTS));
    }
}

/// The hash of each revision that has data, newest first.
fn history(served: &Served, space: &str, unit: &str) -> Vec<String> {
    let revisions = served.get(&format!("/api/unit/{space}%2F{unit}/revision?Limit=1000")).json();
    column(&revisions["Items"], "DataHash").split_last().unwrap().1.to_vec()
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn no_acknowledged_write_is_lost_when_a_replica_is_killed_and_the_database_crashes() {
    let postgres = Postgres::start();
    let location = postgres.new_database();
    let (steady, doomed) = (replica(&location), replica(&location));
    steady.ask("POST /api/upload", upload_of("all", ["shared"], 1)).json();
    let urls = [&steady, &doomed].map(|served| served.url.clone()).into();
    let load = &Load { urls, token: steady.admin.clone(), ..Load::default() };
    let (_revived, results) = std::thread::scope(|scope| {
        let stop = Stop(&load.is_over);
        let clients = Vec::from_iter((0..CLIENTS).map(|client| scope.spawn(move || load.client(client))));
        load.wait_for_writes(&[0, 1]);
        drop(doomed);
        wait_until("a request gets no answer", || load.unanswered.load(SeqCst) > 0);
        load.wait_for_writes(&[0]);
        let revived = replica(&location);
        load.urls.write().unwrap()[1].clone_from(&revived.url);
        load.wait_for_writes(&[0, 1]);
        assert_eq!(load.unavailable.load(SeqCst), 0);
        postgres.crash();
        wait_until("requests get 503", || load.unavailable.load(SeqCst) > CLIENTS);
        postgres.resume();
        load.wait_for_writes(&[0, 1]);
        drop(stop);
        (revived, Vec::from_iter(clients.into_iter().map(|client| client.join().unwrap())))
    });
    assert_eq!(*load.wrong.read().unwrap(), [""; 0]);

    let shared = steady.get("/api/unit/all-base%2Fshared/data").json()["Data"].as_str().unwrap().to_owned();
    let spaces = column(&steady.get("/api/space").json()["Items"], "Slug");
    for (client, [uploads, edits]) in results.iter().enumerate() {
        edits.iter().for_each(|round| assert_has(&shared, &format!("c{client}-{round}: done")));
        let space = format!("c{client}-base");
        if uploads.is_empty() && !spaces.contains(&space) {
            continue;
        }
        // An upload that got no answer may have been made too, but only for all of its Units.
        let rounds = UNITS.map(|unit| {
            let round_of = |hash: &String| {
                let is_it = |round: &u32| forelook_store::model::Digest::of(&deployment(unit, *round)).0 == *hash;
                (1..10_000).find(is_it).expect("data that was uploaded")
            };
            BTreeSet::from_iter(history(&steady, &space, unit).iter().map(round_of))
        });
        assert!(rounds.iter().all(|of_unit| *of_unit == rounds[0]), "{space} has half an upload: {rounds:?}");
        assert!(uploads.iter().all(|round| rounds[0].contains(round)), "{space} has {rounds:?} of {uploads:?}");
        let change_sets = steady.get(&format!("/api/change_set?Space={space}&Limit=1000")).json();
        assert_eq!(column(&change_sets["Items"], "Slug").len(), rounds[0].len(), "{space}");
    }
    let [uploads, edits] = [0, 1].map(|kind| results.iter().map(|it| it[kind].len()).sum::<usize>());
    let Load { unanswered, unavailable, .. } = load;
    println!("{uploads} uploads and {edits} edits acknowledged, {unanswered:?} unanswered, {unavailable:?} got 503");
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn a_lost_database_gives_503_until_it_is_back() {
    let postgres = Postgres::start();
    let served = replica(&postgres.new_database());
    let statuses = || ["/healthz", "/readyz", "/api/space", "/v2/", "/"].map(|path| served.get(path).status);
    let user = served.user(&served.admin);
    postgres.crash();
    assert_eq!(statuses(), [200, 503, 503, 503, 503]);
    assert_eq!(served.get("/api/space").header("retry-after"), "1");
    assert_has(&user.run("space create a").failed(), "the store's database fails");
    postgres.resume();
    assert_eq!(statuses(), [200; 5]);
    // A restart that no request has noticed fails none.
    postgres.crash();
    postgres.resume();
    assert_eq!(user.ok("space create a"), "Created Space a\n");
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn replicas_that_start_at_once_print_one_admin_token() {
    let postgres = Postgres::start();
    for _ in 0..5 {
        let location = postgres.new_database();
        let both = std::thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(|| replica(&location))).map(|start| start.join().unwrap())
        });
        let tokens = Vec::from_iter(both.iter().map(|served| &served.admin).filter(|token| !token.is_empty()));
        assert_eq!(tokens.len(), 1);
        both.iter().for_each(|served| assert_eq!(served.ask_as(tokens[0], "GET /api/me", "").json()["User"], "admin"));
    }
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn a_store_moves_to_postgresql_and_back_unchanged_with_no_server() {
    let (postgres, user) = (Postgres::start(), User::new());
    let there = format!("--store {}", postgres.new_database());
    user.ok("variant upload --component shop web.yaml db.yaml --change-desc 'Größe ✓'
        variant create Prod shop-base
        release publish shop-base
        unit set-guard shop-base/web --guard '*:*:spec.replicas=team=sre'
        function set set-replicas 2 --space shop-base");
    user.ok(&format!("store export | forelook store import - {there}"));
    user.ok(&format!("store export {there} | forelook store import - --store back.db"));
    for read in ["store export", "unit list", "unit conflicts --space shop-base", "revision list shop-base/web"] {
        let copies = [&there, "--store back.db"].map(|store| user.ok(&format!("{read} {store}")));
        assert_eq!(copies, [(); 2].map(|()| user.ok(read)));
    }
    user.ok(&format!("unit conflicts shop-base/web --apply {there}"));
    assert_eq!(user.ok(&format!("unit data shop-base/web {there}")), deployment("web", 2));
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn a_password_in_the_url_is_never_printed() {
    let (postgres, user) = (Postgres::start(), User::new());
    let plain = postgres.new_database().to_string();
    let url = format!("{}?password=sesame", plain.replace("test@", "test:sesame@"));
    let said = |url: &str, line: &str| {
        let outcome = user.run(&format!("{line} --store '{url}'"));
        let said = outcome.stdout + &outcome.stderr;
        assert!(!said.contains("sesame"), "{said}");
        said
    };
    assert_has(&said(&url, "variant upload --component shop web.yaml --debug"), &format!("update --store {plain} "));
    assert_has(&said(&url.replace("@127.0.0.1:", "@127.0.0.1:x"), "space list"), "the store's URL is not valid");
    let serve = format!("forelook serve --listen 127.0.0.1:0 --store '{url}' >out 2>&1 &");
    let wait = "until grep -qs 'Serving\\|error' out; do sleep 0.05; done; kill $!; wait; cat out";
    let started = user.shell(&format!("{serve} {wait}")).succeeded();
    assert!(started.contains(&format!("Serving {plain} at")) && !started.contains("sesame"), "{started}");
    postgres.crash();
    for line in ["space list", "serve --listen 127.0.0.1:0"] {
        assert_has(&said(&url, line), &format!("cannot open {plain}: "));
    }
    postgres.resume();
}
