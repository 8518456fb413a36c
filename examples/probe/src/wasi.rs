//! The steps that go through WASI.

use hookwell_guest::{Value, json};
use wasip2::cli::{environment, stderr, stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::preopens;
use wasip2::io::streams::OutputStream;
use wasip2::random::random;
use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::tcp_create_socket::create_tcp_socket;

use crate::Step;

pub fn perform(step: Step<'_>) -> Option<Value> {
    match step.text("do") {
        "sleep" => {
            let nanoseconds = step.number("ms").unwrap_or(0).saturating_mul(1_000_000);
            monotonic_clock::subscribe_duration(nanoseconds).block();
        }
        "handles" => {
            let handles = (0..step.size("count")).map(|_| monotonic_clock::subscribe_duration(0));
            handles.for_each(std::mem::forget);
        }
        "stdout" => write(&stdout::get_stdout(), &step.filler("text")),
        "stderr" => write(&stderr::get_stderr(), &step.filler("text")),
        "random" => {
            let bytes = random::get_random_bytes(step.number("size").unwrap_or(16));
            let hex: String = bytes.iter().take(32).map(|byte| format!("{byte:02x}")).collect();
            return Some(json!({"size": bytes.len(), "hex": hex}));
        }
        "clock" => {
            let now = wall_clock::now();
            return Some((now.seconds * 1000 + u64::from(now.nanoseconds / 1_000_000)).into());
        }
        _ => {
            return Some(json!({
                "variables": environment::get_environment().len(),
                "arguments": environment::get_arguments().len(),
                "folders": preopens::get_directories().len(),
                "socket": create_tcp_socket(IpAddressFamily::Ipv4).is_ok(),
            }));
        }
    }
    None
}

fn write(stream: &OutputStream, text: &str) {
    // WASI takes at most this much in one blocking write.
    for chunk in text.as_bytes().chunks(4096) {
        if stream.blocking_write_and_flush(chunk).is_err() {
            break;
        }
    }
}
