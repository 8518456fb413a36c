//! Counts for Prometheus. No label names a tenant, a session or a token.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::Duration;

use hookwell::Outcome;
use parking_lot::Mutex;

use super::error::Code;

/// Upper bounds, in seconds.
const BUCKETS: [f64; 12] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

#[derive(Default)]
pub(super) struct Metrics {
    pub connections: Gauge,
    pub sessions: Gauge,
    pub subscriptions: Gauge,
    counts: Mutex<Counts>,
}

/// The number of its [`Counted`] that are alive.
#[derive(Default)]
pub(super) struct Gauge(Arc<()>);

pub(super) type Counted = Arc<()>;

impl Gauge {
    pub fn count(&self) -> Counted {
        self.0.clone()
    }

    fn value(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

#[derive(Default, Clone)]
struct Counts {
    requests: BTreeMap<(&'static str, &'static str), u64>,
    durations: BTreeMap<&'static str, Histogram>,
    decisions: BTreeMap<&'static str, u64>,
    failures: BTreeMap<(String, &'static str), u64>,
    denied: BTreeMap<&'static str, u64>,
    lagged: u64,
}

#[derive(Default, Clone)]
struct Histogram {
    at_most: [u64; BUCKETS.len()],
    count: u64,
    seconds: f64,
}

impl Metrics {
    pub fn answered(&self, method: &'static str, error: Option<Code>, took: Duration) {
        let mut counts = self.counts.lock();
        *counts.requests.entry((method, error.map_or("ok", Code::kind))).or_default() += 1;
        let (histogram, seconds) =
            (counts.durations.entry(method).or_default(), took.as_secs_f64());
        for (count, bound) in histogram.at_most.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
        histogram.count += 1;
        histogram.seconds += seconds;
    }

    /// A request that reached no method. What it called is the caller's text, so it is no label.
    pub fn refused(&self, code: Code) {
        *self.counts.lock().requests.entry(("none", code.kind())).or_default() += 1;
    }

    pub fn judged(&self, outcome: &Outcome) {
        let mut counts = self.counts.lock();
        *counts.decisions.entry(outcome.decision.as_str()).or_default() += 1;
        for failure in &outcome.failures {
            let labels = (failure.extension.clone(), failure.kind.as_str());
            *counts.failures.entry(labels).or_default() += 1;
        }
    }

    pub fn denied(&self, reason: &'static str) {
        *self.counts.lock().denied.entry(reason).or_default() += 1;
    }

    pub fn lagged(&self) {
        self.counts.lock().lagged += 1;
    }

    /// The text exposition format, version 0.0.4.
    pub fn render(&self, generation: Option<u64>) -> String {
        let counts = self.counts.lock().clone();
        let mut page = Page::default();

        page.family("build_info", "gauge", "Always 1.");
        page.sample("", &[("version", env!("CARGO_PKG_VERSION"))], 1);
        page.family("generation", "gauge", "The registry's current generation.");
        generation.into_iter().for_each(|number| page.sample("", &[], number));
        for (name, help, gauge) in [
            ("connections", "Open JSON-RPC connections.", &self.connections),
            ("open_sessions", "Sessions that connections keep open.", &self.sessions),
            ("subscriptions", "Subscriptions to sessions.", &self.subscriptions),
        ] {
            page.family(name, "gauge", help);
            page.sample("", &[], gauge.value());
        }
        page.family("subscriptions_lagged_total", "counter", "Subscribers told to resubscribe.");
        page.sample("", &[], counts.lagged);
        page.family("connections_refused_total", "counter", "Refusals of a token or an origin.");
        for (reason, count) in counts.denied {
            page.sample("", &[("reason", reason)], count);
        }
        page.family("decisions_total", "counter", "Dispatched events, by decision.");
        for (decision, count) in counts.decisions {
            page.sample("", &[("decision", decision)], count);
        }
        page.family("extension_failures_total", "counter", "Gates that failed in a dispatch.");
        for ((extension, kind), count) in counts.failures {
            page.sample("", &[("extension", &extension), ("kind", kind)], count);
        }
        page.family("requests_total", "counter", "Requests and notifications, by result.");
        for ((method, result), count) in counts.requests {
            page.sample("", &[("method", method), ("result", result)], count);
        }
        page.family("request_duration_seconds", "histogram", "From being read to being answered.");
        for (method, Histogram { at_most, count, seconds }) in counts.durations {
            for (bound, count) in BUCKETS.iter().zip(at_most) {
                page.sample("_bucket", &[("method", method), ("le", &bound.to_string())], count);
            }
            page.sample("_bucket", &[("method", method), ("le", "+Inf")], count);
            page.sample("_sum", &[("method", method)], seconds);
            page.sample("_count", &[("method", method)], count);
        }
        page.text
    }
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        let _ = writeln!(self.text, "# HELP hookwell_{name} {help}\n# TYPE hookwell_{name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escaped =
            |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let pairs = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text)));
        let labels = match labels {
            [] => String::new(),
            _ => format!("{{{}}}", pairs.collect::<Vec<_>>().join(",")),
        };
        let _ = writeln!(self.text, "hookwell_{}{suffix}{labels} {value}", self.family);
    }
}
