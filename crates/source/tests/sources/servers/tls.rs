use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use forelook_source::testing::{Response, Server};
use forelook_source::{ErrorKind, Request};

use super::certificate;
use crate::support::*;

fn trusting(url: String, ca: &str) -> Request {
    let mut request = Request::url(url);
    request.access.tls.ca = Some(ca.into());
    request
}

#[test]
#[ignore = "needs openssl"]
fn a_certificate_must_be_vouched_for_and_name_its_host() {
    let home = Home::new();
    let (ca, stranger) = (certificate(&home, "ca", None), certificate(&home, "stranger", None).0);
    for (chain, key) in [certificate(&home, "issued", Some("ca")), ca.clone()] {
        let server = Server::start_tls(&chain, &key, |_| Response::ok(vec![7; 300_000]));
        let url = server.url("/a");
        assert_eq!(fetch(&trusting(url.clone(), &format!("{stranger}{}", ca.0))).unwrap().bytes().len(), 300_000);
        fails(fetch(&Request::url(&url)), ErrorKind::Unreachable, "TLS failed");
        fails(fetch(&trusting(url.clone(), &stranger)), ErrorKind::Unreachable, "certSecretRef");
        fails(
            fetch(&trusting(url.replace("127.0.0.1", "localhost"), &ca.0)),
            ErrorKind::Unreachable,
            "not valid for name",
        );
        fails(fetch(&trusting(url.clone(), "text")), ErrorKind::Invalid, "no valid PEM certificate");

        let mut unverified = Request::url(url);
        unverified.access.tls.skip_verification = true;
        fetch(&unverified).unwrap();
        unverified.access.tls.client = Some((stranger.as_str().into(), key.into()));
        fails(fetch(&unverified), ErrorKind::Invalid, "not a valid PEM pair");
    }
}

#[test]
#[ignore = "needs openssl"]
fn https_is_tunnelled_through_a_proxy() {
    let (chain, key) = certificate(&Home::new(), "own", None);
    let server = Server::start_tls(&chain, &key, |_| Response::ok("content"));
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut request = trusting(server.url("/a"), &chain);
    request.access.proxy = Some(format!("http://{}", proxy.local_addr().unwrap()).into());
    let target = server.host();
    let tunnel = std::thread::spawn(move || {
        let (mut client, server) = (proxy.accept().unwrap().0, TcpStream::connect(target).unwrap());
        let head: Vec<_> =
            BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        }
        head
    });
    assert_eq!(fetch(&request).unwrap().bytes(), "content");
    assert_eq!(tunnel.join().unwrap()[0], format!("CONNECT {} HTTP/1.1", server.host()));
}
