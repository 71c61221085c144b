//! A cluster behind a proxy.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use forelook_cluster::Client;

use crate::support::*;

/// Connects through a proxy that answers its first messages with `replies` and then relays. Gives those messages.
fn handshake(scheme: &str, replies: &'static [&'static [u8]]) -> String {
    let (server, listener) = (api_server(|_| not_found()), TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy = format!("proxy-url: '{scheme}://me:p%40ss@{}', server:", listener.local_addr().unwrap());
    let ((sender, received), target) = (mpsc::channel(), server.host());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut messages = String::new();
            for reply in replies {
                let mut buffer = [0; 1024];
                let length = client.read(&mut buffer).unwrap();
                messages += &String::from_utf8_lossy(&buffer[..length]);
                client.write_all(reply).unwrap();
            }
            _ = sender.send(messages);
            let upstream = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    let home = Home::new();
    home.write(".kube/config", kubeconfig("shop", &server.url(""), "token: hunter2").replace("server:", &proxy));
    // The exceptions are to the environment's proxy alone.
    assert_eq!(Client::connect(&home.connection(&[("NO_PROXY", "*")])).unwrap().version(), "v1.34.0");
    assert!(server.take_requests().iter().all(|request| request.header("authorization").is_empty()));
    received.try_recv().unwrap()
}

#[test]
fn an_http_proxy_gets_its_password() {
    let request = handshake("http", &[b"HTTP/1.1 200 OK\r\n\r\n"]);
    assert!(request.starts_with("CONNECT 127.0.0.1:") && request.contains("Basic bWU6cEBzcw=="), "{request}");
}

#[test]
fn a_socks_proxy_gets_its_password() {
    let messages = handshake("socks5", &[&[5, 2], &[1, 0], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]]);
    assert!(messages.contains("\x02me\x04p@ss"), "{messages:?}");
}
