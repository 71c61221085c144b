use forelook_source::{ErrorKind, Sources};

use super::*;

const IDENTITIES: &str = r#"{"identities": [
    {"name": "me", "credentials": [{"accessKey": "me", "secretKey": "hunter2"}], "actions": ["Read", "List"]}
]}"#;

#[test]
#[ignore = "needs SeaweedFS"]
fn reads_a_bucket_of_several_pages_with_signed_requests() {
    let home = Home::new();
    home.write("s3.json", IDENTITIES);
    let ports: [u16; 8] = free_ports();
    let names = ["s3", "filer", "master", "volume"].map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
    let flags: String = names.as_flattened().iter().zip(ports).map(|(name, port)| format!(" -{name}={port}")).collect();
    let line = format!(
        "weed server -ip=127.0.0.1 -dir=. -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=100 -volume.minFreeSpace=0 \
         -filer.localSocket=filer.sock -s3 -s3.localSocket=s3.sock -s3.port.iceberg=0 -s3.config=s3.json{flags}"
    );
    let _server = Daemon::start(&home, home.command("", &line), ports[0]);
    // The filer stores a bucket as a folder, and asks for no signature.
    let object = |key: &str| format!("http://127.0.0.1:{}/buckets/config/{key}", ports[2]);
    wait_until(|| ureq::put(object(".sourceignore")).send("*.md").is_ok());
    let many = (0..1001).map(|number| format!("many/{number}.yaml"));
    for key in many.chain(["apps/a%20b%2Bc%26%C3%A9.yaml", "apps/b.yaml", "apps/c.md"].map(String::from)) {
        ureq::put(object(&key)).send(&key).unwrap();
    }

    let endpoint = format!("127.0.0.1:{}", ports[0]);
    let request = |prefix: &str, secret: &[(&str, &str)]| {
        source(
            "Bucket",
            &format!("endpoint: '{endpoint}', bucketName: config, insecure: true, prefix: '{prefix}'"),
            secret,
        )
    };
    let keys = [("accesskey", "me"), ("secretkey", "hunter2")];
    fails(home.fetch(&request("", &[])), ErrorKind::Refused, "AWS_ENDPOINT_URL_S3");
    fails(home.fetch(&request("", &[keys[0], ("secretkey", "hunter3")])), ErrorKind::Refused, "SignatureDoesNotMatch");
    assert_eq!(home.fetch(&request("", &keys)).unwrap().files().unwrap().walk("").unwrap().len(), 1003);
    assert_eq!(paths(&home.fetch(&request("apps/", &keys)).unwrap().files().unwrap()), "apps/a b+c&é.yaml apps/b.yaml");

    ureq::delete(object("apps/b.yaml")).call().unwrap();
    assert_eq!(paths(&home.fetch(&request("apps/", &keys)).unwrap().files().unwrap()), "apps/a b+c&é.yaml");
    let own = [
        ("AWS_ACCESS_KEY_ID", "me"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2"),
        ("AWS_ENDPOINT_URL_S3", &format!("http://{endpoint}")),
    ];
    let fetched = Sources::new(home.settings_with(&own)).fetch(&request("many/1000", &[])).unwrap();
    assert_eq!(text(&fetched.files().unwrap(), "many/1000.yaml"), "many/1000.yaml");
    home.assert_cache_lacks(&["hunter"]);
}
