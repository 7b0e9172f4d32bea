//! `Fetch::check` is a pure function: nothing here looks a name up or connects.

use hermes::prelude::*;
use hermes::tools::Fetch;

use crate::support::fails;

fn check_host(fetch: &Fetch, host: &str) -> Result<()> {
    fetch.check(&format!("http://{host}/"))
}

#[test]
fn special_addresses_are_refused_in_every_spelling() {
    let any = Fetch::new().host("*").unwrap();
    let special = "
        0.0.0.0 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.255.255.254 168.63.129.16 169.254.0.1 172.16.0.1
        172.31.255.255 192.0.0.1 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1
        240.0.0.1 255.255.255.255
        0 127.1 2130706433 0x7f000001 0x7f.1 0177.0.0.1 127.0.0.1. %31%32%37.0.0.1 ①②⑦.0.0.1 127。0。0。1
        [::] [::1] [::127.0.0.1] [::ffff:127.0.0.1] [::ffff:a00:1] [::ffff:0:10.0.0.1] [64:ff9b::10.0.0.1]
        [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [2001:db8::1] [3fff::1] [100::1] [fc00::1] [fd00::1] [fe80::1]
        [fec0::1] [ff02::1]";
    for host in special.split_whitespace() {
        fails(check_host(&any, host), ErrorKind::Refused, "`addresses`");
    }
    let public = "11.0.0.1 100.128.0.1 172.15.255.255 172.32.0.1 223.255.255.255 [2a00::1] [::ffff:11.0.0.1]";
    for host in public.split_whitespace().chain(["[64:ff9b::11.0.0.1]"]) {
        check_host(&any, host).unwrap();
    }
}

#[test]
fn a_listed_range_allows_only_itself_and_only_for_listed_hosts() {
    let fetch = Fetch::new().host("*").unwrap().address("10.1.0.0/16").unwrap().address("::1").unwrap();
    ["10.1.2.3", "[::ffff:10.1.2.3]", "[::1]"].iter().for_each(|host| check_host(&fetch, host).unwrap());
    for host in ["10.2.0.1", "127.0.0.1"] {
        fails(check_host(&fetch, host), ErrorKind::Refused, "`addresses`");
    }
    fails(check_host(&Fetch::new().address("10.1.0.0/16").unwrap(), "10.1.2.3"), ErrorKind::Refused, "`hosts`");
}

#[test]
fn a_host_matches_by_whole_labels_and_by_port() {
    let patterns = ["Tea.example", "*.docs.example", "api.example:8443", "茶.example", "[2a00::1]:80"];
    let fetch = patterns.into_iter().try_fold(Fetch::new(), Fetch::host).unwrap();
    let allowed = "tea.example TEA.example. tea.example:80 a.b.docs.example api.example:8443 茶.example [2a00:0::1]";
    allowed.split(' ').for_each(|host| check_host(&fetch, host).unwrap());
    let refused = "greentea.example www.tea.example tea.example.test tea.example:22 docs.example mydocs.example \
                   api.example other.test#tea.example other.test/tea.example other.test\\@tea.example";
    for host in refused.split(' ') {
        fails(check_host(&fetch, host), ErrorKind::Refused, "`hosts`");
    }
    for url in ["file:///tea.example", "ftp://tea.example/", "http://tea.example@other.test/", "tea.example"] {
        fails(fetch.check(url), ErrorKind::BadInput, "URL");
    }
}

#[test]
fn a_setting_that_would_not_mean_what_it_says_is_an_error() {
    for pattern in ["", "https://a.example", "a.example/docs", "*a.example", "a.*.example", "a.example:x", "::1"] {
        fails(Fetch::new().host(pattern), ErrorKind::Config, "is not a host");
    }
    fails(Fetch::new().address("localhost"), ErrorKind::Config, "not an IP address");
    for origin in ["a.example", "https://a.example/v1", "https://*.example"] {
        fails(Fetch::new().secret_header(origin, "x-key", "", "key"), ErrorKind::Config, "origin");
    }
    assert!(!fails(Fetch::new().proxy("ftp://me:hunter2@a"), ErrorKind::Config, "proxy").message().contains("hunter2"));
}
