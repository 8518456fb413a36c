//! Just under and just over the limits on pins, recall and Pi files.

use hookwell_session::compaction::{FactKind, Pin, Proposal, Recall};
use hookwell_session::pi::{self, ImportOptions, PiFile};

use super::*;
use crate::boundary::holds_at;

const HEADER: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"pi\"}\n";

fn entry(id: &str, parent: Option<&str>, text: &str) -> String {
    let message = json!({"role": "user", "content": text});
    format!("{}\n", json!({"type": "message", "id": id, "parentId": parent, "message": message}))
}

#[test]
fn the_33rd_proposal_and_the_51st_match_are_left_out() {
    capped!(256 MiB, 30 s);
    let said = |count: usize| {
        let (chat, quotes) = (Chat::new(), (0..count).map(|n| format!("Batch B-{n:04} is here.")));
        let pin = |quote: String| {
            let pin = Pin::new(FactKind::Identifier, &quote, Some(chat.tool(&quote)));
            Proposal::new(pin, "local/a@1.0.0", "digest")
        };
        let proposals: Vec<_> = quotes.map(pin).collect();
        (chat, proposals)
    };
    let pinned = |count| {
        let (chat, proposals) = said(count);
        compaction::propose(&chat.log, &proposals).unwrap().len()
    };
    let recalled = |count| {
        let mut request = Recall::default();
        (request.query, request.limit) = (Some("batch".into()), Some(count));
        let (chat, _) = said(count);
        let found = compaction::recall(&chat.log, At::Current, &request).unwrap();
        (found.matches.len(), found.total)
    };

    assert_eq!([32, 33].map(pinned), [32, 32]);
    assert_eq!([50, 51].map(recalled), [(50, 50), (50, 51)]);
}

#[test]
fn a_pi_entrys_id_has_256_bytes() {
    capped!(128 MiB, 20 s);
    holds_at(256, "256 bytes", |bytes| {
        let file = HEADER.to_owned() + &entry(&"x".repeat(bytes), None, "hello");
        PiFile::parse(file.as_bytes(), &ImportOptions::default())
    });
}

#[test]
fn a_pi_file_of_one_gib_is_imported() {
    capped!(6144 MiB, 400 s, soak only);
    let (chat, text) = (Chat::new(), "x".repeat((1 << 20) - 200));
    let mut file = HEADER.as_bytes().to_vec();
    for n in 0..1_024_u32 {
        let parent = n.checked_sub(1).map(|n| n.to_string());
        file.extend(entry(&n.to_string(), parent.as_deref(), &text).bytes());
    }

    holds_at(1 << 30, "1024 MiB", |bytes| {
        file.resize(bytes, b' ');
        let id = bytes.to_string().parse().unwrap();
        let imported = pi::import(&chat.sessions, &id, &file, &ImportOptions::default());
        imported.inspect(|report| assert_eq!(report.entries, 1_024))
    });
}
