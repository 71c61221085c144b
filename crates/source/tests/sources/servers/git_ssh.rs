use forelook_source::{ErrorKind, GitRef, Sources};

use super::*;

#[test]
#[ignore = "needs ssh"]
fn a_silent_host_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = forelook_source::Settings { timeout: Duration::from_secs(1), ..Home::new().settings() };
    let request = Request::git(format!("ssh://git@{}/a", silent.local_addr().unwrap()), GitRef::Name("HEAD".into()));
    fails(Sources::new(settings).fetch(&request), ErrorKind::Unreachable, "timed out");
}

/// Makes a key pair, and gives its private and public halves.
fn key(home: &Home, name: &str, passphrase: &str) -> (String, String) {
    output_of(home.command("", &format!("ssh-keygen -q -t ed25519 -f {name} -N")).arg(passphrase));
    (home.read(name), home.read(&format!("{name}.pub")))
}

#[test]
#[ignore = "needs sshd"]
fn fetches_over_ssh_with_a_secret_or_the_users_set_up() {
    let home = Home::new();
    let commit = home.commit("origin", &[("a", "a")]);
    let [host, plain, locked, stranger] = [("host", ""), ("plain", ""), ("locked", "hunter2 $x"), ("stranger", "")]
        .map(|(name, passphrase)| key(&home, name, passphrase));
    let ([port], root) = (free_ports(), home.path("").display().to_string());
    home.write("authorized_keys", format!("{}{}", plain.1, locked.1));
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}host\nAuthorizedKeysFile {root}authorized_keys\nPidFile none\n\
         StrictModes no\nUsePAM yes\nAuthenticationMethods publickey\nForceCommand git upload-pack {root}origin\n"
    );
    home.write("sshd_config", config);
    // sshd insists on being run by its full path.
    let sshd = output_of(Command::new("sh").args(["-c", "command -v sshd"]));
    let _server = Daemon::start(&home, home.command("", &format!("{sshd} -D -e -f {root}sshd_config")), port);

    let url = format!("ssh://{}@127.0.0.1:{port}/origin", output_of(&mut home.command("", "id -un")));
    let known = |key: &str| format!("[127.0.0.1]:{port} {key}");
    let fetch = |identity: &str, passphrase: &str, host_key: &str| {
        let secret = [("identity", identity.trim_end()), ("password", passphrase), ("known_hosts", &known(host_key))];
        home.fetch(&source("GitRepository", &format!("url: '{url}', ref: {{branch: main}}"), &secret))
    };
    fails(fetch(&stranger.0, "", &host.1), ErrorKind::Refused, "Permission denied");
    fails(fetch(&locked.0, "hunter3", &host.1), ErrorKind::Refused, "Permission denied");
    fails(fetch(&plain.0, "", &stranger.1), ErrorKind::Refused, "known_hosts");
    for (identity, passphrase) in [(&plain.0, ""), (&locked.0, "hunter2 $x")] {
        assert_eq!(fetch(identity, passphrase, &host.1).unwrap().revision.commit.as_ref(), Some(&commit));
    }

    // ssh finds the home folder by the user's account, so the test's set-up has to be named.
    let alias = format!(
        "Host alias\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}plain\nUserKnownHostsFile {root}known_hosts"
    );
    let command = format!("ssh -F {}", home.write("ssh_config", alias).display());
    let as_user = || {
        Sources::new(home.settings_with(&[("GIT_SSH_COMMAND", &command)]))
            .fetch(&Request::git("alias:origin", GitRef::Name("HEAD".into())))
    };
    fails(as_user(), ErrorKind::Refused, "known_hosts");
    home.write("known_hosts", known(&host.1));
    assert_eq!(paths(&as_user().unwrap().files().unwrap()), "a");
    home.assert_cache_lacks(&["hunter", "PRIVATE KEY"]);
}
