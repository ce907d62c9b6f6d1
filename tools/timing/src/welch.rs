//! Welch's t-test on two classes of times.

/// The largest |t| over several cuts, since a few interrupted samples can drown a small difference.
pub(crate) fn largest_t(samples: &[(bool, f64)]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
    let fastest = |percent: usize| &sorted[..sorted.len() * percent / 100];
    [25, 50, 75, 90, 99]
        .map(|percent| t(fastest(percent)).abs())
        .into_iter()
        .fold(0.0, f64::max)
}

fn t(samples: &[(bool, f64)]) -> f64 {
    let [(first, first_error), (second, second_error)] = [false, true].map(|class| {
        let times = || {
            samples
                .iter()
                .filter(|sample| sample.0 == class)
                .map(|sample| sample.1)
        };
        let count = times().count() as f64;
        let mean = times().sum::<f64>() / count;
        let variance = times().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0);
        (mean, variance / count)
    });
    (first - second) / (first_error + second_error).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_is_the_difference_of_the_means_over_its_standard_error() {
        let samples = [(false, 1.0), (false, 3.0), (true, 6.0), (true, 8.0)];
        assert_eq!(t(&samples), -5.0 / 2f64.sqrt());
    }

    #[test]
    fn a_shift_is_found_under_outliers_and_no_shift_is_not() {
        let samples = |shift: f64| -> Vec<_> {
            let noise = |i: u32| {
                if i.is_multiple_of(97) {
                    1e6
                } else {
                    f64::from(i * 7919 % 101)
                }
            };
            (0..20_000)
                .map(|i| (i % 2 == 1, noise(i) + shift * f64::from(i % 2)))
                .collect()
        };
        assert!(largest_t(&samples(0.0)) < 3.0);
        assert!(largest_t(&samples(10.0)) > 10.0);
    }
}
