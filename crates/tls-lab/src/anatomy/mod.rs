//! `tls-lab anatomy`: the messages, bytes and public-key operations of real handshakes.

use std::path::PathBuf;

use ecc_core::Curve;
use tls_suites::catalogue::KeyType;
use tool_support::{Failure, Outcome};

use crate::render::anatomy::{messages, report};
use crate::render::{Page, caveats};
use crate::results::{Kind, Results};
use crate::rig::trace::{Sizes, plan};
use crate::rig::{self, Delivery, Effort};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The size of the RSA and DSA keys and of the DH group
    #[arg(long, value_name = "BITS", default_value = "1024", value_parser = ["1024", "2048", "3072"])]
    bits: String,
    /// The curve of the ECDH and ECDSA keys
    #[arg(long, value_name = "NAME", default_value = "secp192r1", value_parser = parse_curve)]
    curve: Curve,
    /// List every message of every handshake
    #[arg(long)]
    messages: bool,
    #[command(flatten)]
    effort: Effort,
    /// Also write report.html, results.json and results.csv here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(args: Args) -> Outcome {
    let sizes = Sizes {
        bits: args.bits.parse().map_err(Failure::usage)?,
        curve: args.curve,
    };
    let mut results = Results::new(Kind::Anatomy, args.effort.or(5, 0.02));
    let store = args
        .delivery
        .open(args.out.as_deref(), &mut results, true)?;
    let stages = plan(sizes, &mut results, &store)?;
    rig::measure(&stages, &mut results, &store)?;
    let mut page = page(&results);
    if args.messages {
        page.subheading("Every message").table(messages(&results));
    }
    store.close(&results, &self::page(&results).to_html(), &page.to_text())
}

pub(crate) fn page(results: &Results) -> Page {
    let (mut page, mut body) = (Page::new("Handshake anatomy"), Page::new(""));
    caveats(results, &mut page);
    let claims = report(results, &mut body);
    let mut verdicts = Page::new("");
    verdicts.claims(&claims);
    let summary = "The published claims, which are for 1024 and 192 bits";
    page.append(body).details(summary, verdicts);
    page
}

fn parse_curve(name: &str) -> Result<Curve, String> {
    match name.parse::<KeyType>().map_err(|error| error.to_string())? {
        KeyType::Ec(curve) => Ok(curve),
        _ => Err("give a curve for ECDH and ECDSA, such as p256".into()),
    }
}
