//! `forelook context`, and that a command does the same through one as it does locally.

use super::Served;
use super::user::{User, assert_has, column, deployment};

#[test]
fn contexts_are_added_used_listed_and_removed() {
    let (served, user) = (Served::start(&[]), User::new());
    let (url, current) = (&served.url, || column(&user.json("context list"), "IsCurrent"));
    assert_has(&user.run(&format!("context add team {url} --token flk_0")).failed(), "not one of this server's");
    assert_has(&user.run(&format!("context add local {url} --token flk_0")).failed(), "stands for the local store");
    assert_has(&user.run("context use team").failed(), "there is no context team");
    user.shell(&format!("echo {} | forelook context add team {url}/ --token -", served.admin)).succeeded();
    assert_eq!(current(), ["true", "false"]);
    user.ok("context use team");
    let expected = serde_json::json!([
        {"Name": "local", "URL": "", "IsCurrent": false},
        {"Name": "team", "URL": format!("{url}/"), "IsCurrent": true},
    ]);
    assert_eq!((user.json("context list"), &user.json("token whoami")["User"]), (expected, &"admin".into()));
    let file = user.0.path("../home/.config/forelook/contexts.json");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    user.ok("context remove team");
    assert_eq!(current(), ["true"]);
    assert!(!std::fs::read_to_string(file).unwrap().contains(&served.admin));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_current_context() {
    let (team, other) = (Served::start(&[]), Served::start(&[]));
    let user = team.user(&team.admin);
    user.ok(&format!(
        "context add other {} --token {}
        space create team
        space create other --context other
        space create own --context local
        space create file --store file.db",
        other.url, other.admin
    ));
    let list = |variables, flags| user.shell(&format!("{variables} forelook {flags} space list -o json"));
    for (variables, flags, expected) in [
        ("", "", "team"),
        ("FORELOOK_CONTEXT= FORELOOK_STORE=", "", "team"),
        ("FORELOOK_CONTEXT=other", "", "other"),
        ("FORELOOK_CONTEXT=local", "", "own"),
        ("FORELOOK_STORE=file.db", "", "file"),
        ("FORELOOK_STORE=file.db", "--context other", "other"),
        ("FORELOOK_STORE=file.db", "--context local", "file"),
        ("FORELOOK_CONTEXT=other", "--context team", "team"),
        ("FORELOOK_CONTEXT=other", "--store file.db", "file"),
    ] {
        let spaces = serde_json::from_str(&list(variables, flags).succeeded()).unwrap();
        assert_eq!(column(&spaces, "Slug"), [expected], "{variables} {flags}");
    }
    for both in [list("FORELOOK_CONTEXT=other FORELOOK_STORE=file.db", ""), list("", "--context other --store a")] {
        assert_has(&both.failed(), "both a store and a context are named");
    }
}

#[test]
fn a_token_does_not_go_over_plain_http_to_another_machine() {
    let (user, refusal) = (User::new(), "a token goes over plain HTTP only to this machine");
    for host in ["team.invalid", "localhost.invalid", "127.0.0.1.invalid"] {
        assert_has(&user.run(&format!("context add team http://{host} --token flk_0")).failed(), refusal);
    }
    let edited = r#"{"current": "team", "contexts": {"team": {"url": "http://team.invalid", "token": "flk_0"}}}"#;
    user.0.write("../home/.config/forelook/contexts.json", edited);
    assert_has(&user.run("space list").failed(), refusal);
}

#[test]
fn a_server_with_tls_is_trusted_only_by_its_certificate() {
    let (user, made) = (User::new(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    user.0.write("cert.pem", made.cert.pem());
    user.0.write("key.pem", made.signing_key.serialize_pem());
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| user.0.path(name).display().to_string());
    let served = Served::start(&["--tls-cert", &cert, "--tls-key", &key]);
    assert!(served.url.starts_with("https://"));
    let add = format!("context add team {} --token {}", served.url, served.admin);
    assert_has(&user.run(&add).stderr, "certificate");
    let untrusted = user.run("space create a --context team").failed();
    assert!(untrusted.contains("certificate") && !untrusted.contains("may not have been made"), "{untrusted}");
    assert_eq!(served.log(), "");
    user.ok(&format!("{add} --ca-file cert.pem"));
    assert_eq!(user.ok("space create a --context team"), "Created Space a\n");
    let swapped = user.run("serve --listen 127.0.0.1:0 --tls-cert key.pem --tls-key cert.pem");
    assert_has(&swapped.failed(), "invalid --tls-cert or --tls-key");
}

#[test]
fn a_server_that_is_down_is_named_and_the_local_store_is_not_used() {
    let served = Served::start(&[]);
    let (user, url) = (served.user(&served.admin), served.url.clone());
    drop(served);
    let error = user.run("space create a").failed();
    assert!(error.contains(&format!("no answer from {url}/: ")) && !error.contains("may not have"), "{error}");
    assert_eq!(user.json("space list --context local"), serde_json::json!([]));
}

/// A line that starts with `!` fails.
const SCRIPT: &str = "space list
variant upload --component shop web.yaml db.yaml settings.yaml --dry-run
variant upload --component shop web.yaml db.yaml settings.yaml --owner retail --target out -o yaml
! variant upload --component shop web.yaml
! variant upload --component shop bad.yaml
component create bank --label a=b
component update bank --label a=-
component list
component get shop
space create bank-base --component bank
! space create bank-base
space update bank-base --annotation 'note=ä & ?#%+'
! space update bank-base --label a=b --if-version 1
space list --where \"Slug LIKE '%-base' AND Labels.Variant = 'base'\"
space get bank-base -o json
! space get 'a b/?#%'
! space get ..
! space get ''
target create bank-base/out
target update bank-base/out --url oci://registry.invalid/bank
target list
target get out --space bank-base
tag create shop-base/first --unit web
tag update shop-base/first --label a=b
tag list --where \"Slug = 'first'\"
tag get shop-base/first
link create tie web db --space shop-base
link update shop-base/tie --auto-update=false
link list
link get shop-base/tie
link delete shop-base/tie
! link delete shop-base/tie
! link delete ''
invocation list
! invocation get shop-base/none
release publish shop-base
variant create prod shop-base --namespace live
changeset create shop-base/grow
function list
function set set-replicas 3 --unit shop-base/web --changeset grow
function set set-replicas 3 --unit shop-base/web
! function set set-nothing --space shop-base
changeset update shop-base/grow --close
changeset list --where \"Slug = 'grow'\"
changeset get shop-base/grow
unit set-protection shop-prod/web --protect '*:*:spec.replicas'
unit set-guard shop-prod/db --guard '*:*:spec.replicas=team=sre'
variant promote shop-prod --dry-run
variant promote shop-prod
unit conflicts --space shop-prod
unit conflicts shop-prod/web --apply
variant diff shop-base shop-prod
variant diff shop-base first -o json
unit create bank-base/db db.yaml
unit update bank-base/db web.yaml
unit update bank-base/db --restore -1
! unit update bank-base/db web.yaml --if-head 2
unit edit bank-base/db
unit list
! unit list --where 'Slug ~'
unit get bank-base/db
! unit get db
unit data bank-base/db --revision -1
! unit data '' --space bank-base
unit diff bank-base/db 2 3
unit blame bank-base/db
revision list bank-base/db
revision get bank-base/db 2
revision data bank-base/db 3
! revision data bank-base/db 9
release publish shop-base -o json
release rollback shop-base
release list
release get 2 --space shop-base
token create bo --role write --component shop --expires-in 1h
token revoke bo
! token revoke bo
! token revoke ''
token whoami
store export | grep -c .
! store import web.yaml";

/// Secrets and IDs are random, and ChangeSets are named after the time.
fn masked(text: &str) -> String {
    let random = r"flk_\w+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:]{8}Z|\d{8}-\d{6}";
    regex::Regex::new(random).unwrap().replace_all(text, "*").into()
}

#[test]
fn every_command_says_the_same_through_a_context_as_locally() {
    let served = Served::start(&[]);
    let users = [User::new(), served.user(&served.token("ada --role admin"))];
    for user in &users {
        user.0.write("settings.yaml", super::access::SETTINGS);
        user.0.write("bad.yaml", [deployment("web", 1).as_bytes(), b"\xff"].concat());
    }
    for line in SCRIPT.lines() {
        let script = format!("EDITOR='sed -i s/main/app/' forelook {}", line.trim_start_matches("! "));
        let outcomes = users.each_ref().map(|user| user.shell(&script));
        let [local, remote] = outcomes.map(|it| (it.code, masked(&it.stdout), masked(&it.stderr)));
        assert_eq!(local.0 != 0, line.starts_with('!'), "{line}: {}", local.2);
        assert_eq!(local, remote, "{line}");
    }
    let commands = |group: &str| {
        let help = users[0].ok(&format!("{group} --help"));
        let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
        Vec::from_iter(
            listed.filter_map(|line| Some(format!("{group} {}", line.strip_prefix("  ")?.split(' ').next()?))),
        )
    };
    let groups = std::collections::BTreeSet::from_iter(SCRIPT.lines().filter_map(|line| line.split(' ').next()));
    for command in groups.into_iter().filter(|group| *group != "!").flat_map(commands) {
        // The server has the token `admin` besides.
        assert!(SCRIPT.contains(&command) || command.ends_with(" help") || command == "token list", "{command}");
    }
}
