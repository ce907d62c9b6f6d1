//! Reading the server's CPU clock.

use crate::{Error, Plan, ServerCpu};

const METRIC: &str = "process_cpu_seconds_total";

/// The server's CPU seconds so far, if the plan says where to find them.
pub(super) fn read(plan: &Plan) -> Result<Option<f64>, Error> {
    let seconds = match &plan.server_cpu {
        None => return Ok(None),
        Some(ServerCpu::Pid(pid)) => tool_support::process_cpu_time(*pid)
            .map_err(|error| Error::new(format!("cannot read the server's CPU time: {error}; give --server-pid a process on this Linux machine")))?
            .as_secs_f64(),
        Some(ServerCpu::Prometheus(url)) => {
            let mut scrape = Plan::new(url.clone());
            scrape.tls.trust = plan.tls.trust.clone();
            let failed = |why: &dyn std::fmt::Display| Error::new(format!("cannot read the server's CPU time from {url}: {why}"));
            let page = super::fetch_once(&scrape).map_err(|error| failed(&error))?;
            sum_of_metric(&String::from_utf8_lossy(&page))
                .ok_or_else(|| failed(&format!("it has no {METRIC}; give the server's Prometheus endpoint")))?
        }
    };
    Ok(Some(seconds))
}

/// Adds the metric's series, as a server with several processes has one for each.
fn sum_of_metric(page: &str) -> Option<f64> {
    let value = |line: &str| {
        let rest = line.trim().strip_prefix(METRIC)?;
        let rest = if rest.starts_with('{') {
            rest.rsplit_once('}')?.1
        } else {
            rest.strip_prefix([' ', '\t'])?
        };
        rest.split_whitespace()
            .next()?
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
    };
    page.lines().filter_map(value).reduce(|a, b| a + b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_added_and_lookalikes_are_not() {
        let page = "# TYPE process_cpu_seconds_total counter\n\
            process_cpu_seconds_total 1.5\r\n\
            process_cpu_seconds_total{worker=\"a} b\"} 2e0 1700000000\n\
            process_cpu_seconds_total_created 99\n";
        assert_eq!(sum_of_metric(page), Some(3.5));
        assert_eq!(sum_of_metric("up 1\n"), None);
    }
}
