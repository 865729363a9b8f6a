//! The messages of DNS, and the resolver's settings. `dns.gol` does the talking.

use std::net::{IpAddr, SocketAddr};
use std::string::FromUtf8Error;

use gol_runtime::heap::{Element, Layout};
use gol_runtime::scheduler::{Contact, Goroutine, Running};
use gol_runtime::value::{BorrowedSlice, Slice, Str};
use resolv_conf::{Config, ScopedIp};
use simple_dns::rdata::{OPT, RData, TXT};
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, ResourceRecord, TYPE};

use crate::os::environment::new_strings;

const PORT: u16 = 53;
/// The most that one datagram carries on any path without being split.
const LARGEST_ANSWER: u16 = 1232;

/// A `record` in gol.
#[derive(Clone, Copy)]
#[repr(C)]
struct Record {
    kind: usize,
    owner: Str,
    data: Str,
    /// The priority, the weight and the port.
    numbers: [usize; 3],
}

gol_runtime::twins! {
    Record is "net.record" { kind, owner, data, numbers }
}

// SAFETY: the layout has its size, and takes any word for a pointer.
unsafe impl Element for Record {
    const LAYOUT: Layout = Layout::conservative(size_of::<Record>());
}

/// A `verdict` in gol.
#[derive(PartialEq)]
enum Verdict {
    Answered,
    Unrelated,
    Truncated,
    Absent,
    Failed,
    Refused,
    Lame,
}

fn verdict_on(answer: &Packet, query: &Packet) -> Verdict {
    let subject = |packet: &Packet| {
        let question = packet.questions.first()?;
        Some((dotted(&question.qname).to_ascii_lowercase(), question.qtype, question.qclass))
    };
    if answer.id() != query.id()
        || !answer.has_flags(PacketFlag::RESPONSE)
        || subject(answer) != subject(query)
    {
        return Verdict::Unrelated;
    }

    let is_of_no_use = answer.answers.is_empty()
        && answer.additional_records.is_empty()
        && !answer.has_flags(PacketFlag::AUTHORITATIVE_ANSWER)
        && !answer.has_flags(PacketFlag::RECURSION_AVAILABLE);
    match answer.rcode() {
        RCODE::NameError => Verdict::Absent,
        RCODE::ServerFailure => Verdict::Failed,
        RCODE::NoError if is_of_no_use => Verdict::Lame,
        RCODE::NoError => Verdict::Answered,
        _ => Verdict::Refused,
    }
}

/// Whether it is an answer to the query that has been cut short, perhaps within a record.
fn is_truncated(message: &[u8], query: &Packet) -> bool {
    use simple_dns::header_buffer::{has_flags, id};
    id(message) == Ok(query.id())
        && has_flags(message, PacketFlag::RESPONSE | PacketFlag::TRUNCATION) == Ok(true)
}

/// A name with its final dot.
fn dotted(name: &Name) -> Vec<u8> {
    let mut text = name.as_bytes().collect::<Vec<_>>().join(&b'.');
    text.push(b'.');
    text
}

/// A record's strings, end to end, which need not be UTF-8.
fn joined(text: &TXT) -> Vec<u8> {
    String::try_from(text.clone()).map_or_else(FromUtf8Error::into_bytes, String::into_bytes)
}

fn record(g: &Goroutine, answer: &ResourceRecord) -> Option<Record> {
    let (data, numbers) = match &answer.rdata {
        RData::A(a) => (a.address.to_be_bytes().into(), [0; 3]),
        RData::AAAA(aaaa) => (aaaa.address.to_be_bytes().into(), [0; 3]),
        RData::CNAME(name) => (dotted(name), [0; 3]),
        RData::NS(name) => (dotted(name), [0; 3]),
        RData::PTR(name) => (dotted(name), [0; 3]),
        RData::MX(mx) => (dotted(&mx.exchange), [mx.preference, 0, 0]),
        RData::SRV(srv) => (dotted(&srv.target), [srv.priority, srv.weight, srv.port]),
        RData::TXT(text) => (joined(text), [0; 3]),
        _ => return None,
    };
    Some(Record {
        kind: u16::from(answer.rdata.type_code()).into(),
        owner: g.new_string(&dotted(&answer.name)),
        data: g.new_string(&data),
        numbers: numbers.map(usize::from),
    })
}

fn server_address(server: &ScopedIp) -> Vec<u8> {
    match server {
        ScopedIp::V6(ip, Some(zone)) => format!("[{ip}%{zone}]:{PORT}").into(),
        _ => SocketAddr::new(IpAddr::from(server), PORT).to_string().into(),
    }
}

gol_runtime::natives! {
    /// RFC 1035's rules, with underscores allowed, and digits anywhere but not alone.
    [bounded]
    fn isDomainName(name: &[u8]) -> bool {
        let is_label = |label: &[u8]| {
            (1..=63).contains(&label.len())
                && !label.starts_with(b"-")
                && !label.ends_with(b"-")
                && label.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        };
        let bare = name.strip_suffix(b".").unwrap_or(name);
        let is_numeric = bare.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
        name == b"."
            || bare.len() <= 253 && !is_numeric && bare.split(|&byte| byte == b'.').all(is_label)
    }

    [blocks]
    fn resolverSettings(g: &mut Running) -> (Slice<Str>, Slice<Str>, u32, u32, i64) {
        g.contact(Contact::ReadsFiles);
        let text = g.blocking(|| std::fs::read("/etc/resolv.conf")).unwrap_or_default();
        // As in the C library, a line that makes no sense is passed over.
        let (mut settings, _) = Config::parse_with_errors(&text);
        settings.glibc_normalize();

        let servers: Vec<_> =
            settings.get_nameservers_or_local().iter().map(server_address).collect();
        let domains: Vec<_> =
            settings.get_last_search_or_domain().map(|domain| domain.clone().into()).collect();
        let timeout = i64::from(settings.timeout.max(1)) * 1_000_000_000;
        let attempts = settings.attempts.clamp(1, 5);
        (new_strings(g, &servers), new_strings(g, &domains), settings.ndots, attempts, timeout)
    }

    /// For a name that `isDomainName`.
    [bounded]
    fn newQuery(g: &Goroutine, name: &[u8], kind: u16) -> Slice<u8> {
        let name = Name::new_unchecked(str::from_utf8(name).expect("a domain name is ASCII"));
        // An id that can be foreseen would help to forge the answer.
        let id = getrandom::u32().expect("the kernel has random numbers") as u16;
        let mut query = Packet::new_query(id);
        query.set_flags(PacketFlag::RECURSION_DESIRED);
        query.questions.push(Question::new(name, TYPE::from(kind).into(), CLASS::IN.into(), false));
        *query.opt_mut() =
            Some(OPT { opt_codes: Vec::new(), udp_packet_size: LARGEST_ANSWER, version: 0 });
        g.new_slice(&query.build_bytes_vec().expect("a valid name can be written"))
    }

    [bounded]
    fn readAnswer(
        g: &Goroutine,
        message: BorrowedSlice<u8>,
        query: BorrowedSlice<u8>,
    ) -> (Slice<Record>, usize) {
        let query = Packet::parse(&query).expect("it is from `newQuery`");
        if is_truncated(&message, &query) {
            return (Slice::NIL, Verdict::Truncated as usize);
        }
        let Ok(answer) = Packet::parse(&message) else {
            return (Slice::NIL, Verdict::Unrelated as usize);
        };

        let records: Vec<_> =
            answer.answers.iter().filter_map(|answer| record(g, answer)).collect();
        (g.build_slice(records.len(), records.into_iter()), verdict_on(&answer, &query) as usize)
    }
}
