//! Prometheus's text format, version 0.0.4.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{BUCKETS, Counter, Histogram, Metrics, WorkerCounters, lock};

const KINDS: [&str; 2] = ["full", "resumed"];

impl Metrics {
    pub(crate) fn render(&self) -> String {
        let mut page = Page::default();
        self.render_connections(&mut page);
        self.render_handshakes(&mut page);
        self.render_requests(&mut page);
        self.render_process(&mut page);
        page.text
    }

    fn render_connections(&self, page: &mut Page) {
        page.counter("connections_total", "Connections accepted.");
        page.sample(&[], self.sum(|w| &w.accepted));
        page.family(
            "https_server_connections_open",
            "gauge",
            "Connections open now.",
        );
        page.sample(&[], self.crowd.open());
        page.counter("connections_refused_total", "Closed at the limit.");
        page.sample(&[], self.sum(|w| &w.refused));
        page.counter("connections_shed_total", "Dropped to make room for others.");
        for (index, shortage) in ["connections", "memory", "descriptors"].iter().enumerate() {
            page.sample(&[("shortage", shortage)], self.sum(|w| &w.shed[index]));
        }
        page.counter("accept_pauses_total", "Waits for descriptors.");
        page.sample(&[], self.sum(|w| &w.accept_pauses));
        page.counter("address_checks_total", "QUIC clients asked to retry.");
        page.sample(&[], self.sum(|w| &w.address_checks));
        page.counter("timeouts_total", "Time limits reached.");
        for (index, limit) in ["handshake", "header", "idle", "write"].iter().enumerate() {
            page.sample(&[("limit", limit)], self.sum(|w| &w.timeouts[index]));
        }
    }

    fn render_handshakes(&self, page: &mut Page) {
        let (mut by_kind, mut by_labels) = ([0; 2], BTreeMap::<_, u64>::new());
        for (handshake, count) in self
            .workers
            .iter()
            .flat_map(|w| lock(&w.handshakes).clone())
        {
            let kind = usize::from(handshake.resumed);
            let labels = [
                handshake.version.to_string(),
                or_none(handshake.group),
                or_none(handshake.key_type),
            ];
            *by_labels.entry((labels, kind)).or_default() += count;
            by_kind[kind] += count;
        }
        page.counter("handshakes_total", "TLS handshakes.");
        for (kind, count) in KINDS.iter().zip(by_kind) {
            page.sample(&[("kind", kind)], count);
        }
        page.sample(&[("kind", "failed")], self.sum(|w| &w.failed_handshakes));
        page.counter(
            "negotiated_total",
            "Completed handshakes, by what they agreed.",
        );
        for (([version, group, key_type], kind), count) in &by_labels {
            let labels = [
                ("version", &**version),
                ("group", group),
                ("key_type", key_type),
                ("kind", KINDS[*kind]),
            ];
            page.sample(&labels, count);
        }
        page.family(
            "https_server_handshake_duration_seconds",
            "histogram",
            "From accepting to the handshake's end.",
        );
        for (index, kind) in KINDS.iter().enumerate() {
            self.render_histogram(page, &[("kind", kind)], |w| &w.handshake_time[index]);
        }
        page.family(
            "https_server_certificate_expiry_seconds",
            "gauge",
            "Its end, in Unix time.",
        );
        for one in &*lock(&self.certificates) {
            let labels = [
                ("file", &*one.file),
                ("name", &one.name),
                ("key_type", &one.key_type),
            ];
            page.sample(&labels, unix_time(one.not_after));
        }
    }

    fn render_requests(&self, page: &mut Page) {
        page.counter("responses_total", "Responses.");
        for (index, class) in ["2xx", "3xx", "4xx", "5xx"].iter().enumerate() {
            page.sample(&[("class", class)], self.sum(|w| &w.responses[index]));
        }
        page.family(
            "https_server_response_duration_seconds",
            "histogram",
            "From a request to its last byte.",
        );
        self.render_histogram(page, &[], |w| &w.response_time);
        page.counter("body_bytes_total", "Response body bytes sent.");
        page.sample(&[], self.sum(|w| &w.body_bytes));
        page.counter("log_lines_dropped_total", "Access log lines lost.");
        page.sample(&[], self.log_lines_dropped.get());
    }

    fn render_process(&self, page: &mut Page) {
        page.counter("reloads_total", "Reloads of settings or certificates.");
        page.sample(&[("result", "ok")], self.reloads_done.get());
        page.sample(&[("result", "failed")], self.reloads_failed.get());
        page.family(
            "process_cpu_seconds_total",
            "counter",
            "User and system CPU time.",
        );
        page.sample(&[], tool_support::own_cpu_time().as_secs_f64());
        page.family(
            "process_start_time_seconds",
            "gauge",
            "Start, in Unix time.",
        );
        page.sample(&[], unix_time(self.started));
    }

    fn render_histogram(
        &self,
        page: &mut Page,
        labels: &[(&str, &str)],
        histogram: impl Fn(&WorkerCounters) -> &Histogram,
    ) {
        let seconds = |microseconds: u64| microseconds as f64 / 1e6;
        let ends = BUCKETS
            .iter()
            .map(|end| seconds(*end).to_string())
            .chain(["+Inf".to_owned()]);
        let mut count = 0;
        for (index, end) in ends.enumerate() {
            count += self.sum(|w| &histogram(w).counts[index]);
            page.part("_bucket", &[labels, &[("le", &end)]].concat(), count);
        }
        page.part(
            "_sum",
            labels,
            seconds(self.sum(|w| &histogram(w).microseconds)),
        );
        page.part("_count", labels, count);
    }

    fn sum(&self, counter: impl Fn(&WorkerCounters) -> &Counter) -> u64 {
        self.workers.iter().map(|w| counter(w).get()).sum()
    }
}

fn or_none(name: Option<impl Display>) -> String {
    name.map_or("none".to_owned(), |name| name.to_string())
}

fn unix_time(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |time| time.as_secs())
}

#[derive(Default)]
struct Page {
    text: String,
    name: String,
}

impl Page {
    fn counter(&mut self, name: &str, help: &str) {
        self.family(&format!("https_server_{name}"), "counter", help);
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self.name = name.to_owned();
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.part("", labels, value);
    }

    fn part(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let spell = |(label, text): &(&str, &str)| {
            let text = text
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n");
            format!("{label}=\"{text}\"")
        };
        let labels = match labels.iter().map(spell).collect::<Vec<_>>().join(",") {
            none if none.is_empty() => none,
            some => format!("{{{some}}}"),
        };
        let _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.name);
    }
}
