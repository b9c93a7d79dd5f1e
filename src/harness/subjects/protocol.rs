//! The lines that pass between the harness and an outside program. See `docs/extending.md`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, Value, Work, ensure, invalid};
use shiftbench_learn::Stream;
use shiftbench_learn::internal::{Region, decode, write_line, write_round};
use shiftbench_polytope::Polytope;

use super::Trial;
use crate::harness::process::Script;

/// In protocol 1 a program reads all its input and then replies. In protocol 2 a learner plays
/// each round before it is shown it.
pub(super) const WHOLE: u32 = 1;
pub(super) const IN_TURNS: u32 = 2;

/// The first line holds the task, with `details` among its keys. Any rounds follow, one a line.
pub(super) fn request(
    version: u32,
    trial: &Trial<'_>,
    domain: &Polytope,
    details: Json,
    rounds: Option<&Stream>,
) -> Result<Script> {
    let plain = |(name, value): (&str, &Value)| match value.number() {
        Some(whole) if whole == whole as i64 as f64 => (name.to_owned(), json!(whole as i64)),
        _ => (name.to_owned(), json!(value)),
    };
    let mut first = Map::from_iter([("protocol".into(), json!(version))]);
    let common = json!({
        "seed": trial.seed.0,
        "params": Map::from_iter(trial.params.without(trial.paths).iter().map(plain)),
        "dimension": domain.dimension(),
        "domain": Region::of(domain.inequalities()),
        "equalities": Region::of(domain.equalities()),
    });
    first.extend([details, common].iter().flat_map(Json::as_object).flat_map(Map::clone));
    let mut lines = Vec::new();
    write_line(&first, &mut lines)?;
    for payoff in rounds.into_iter().flat_map(Stream::payoffs) {
        write_round(payoff, &mut lines)?;
    }
    if version == WHOLE {
        return Ok(lines.into());
    }
    // The answer to the task is the first point, so the last round needs none.
    let mut turns = Vec::from_iter(lines.split_inclusive(|&byte| byte == b'\n').map(Vec::from));
    Ok(Script { ending: turns.pop().unwrap_or_default(), turns })
}

/// The one line that a program writes. Which keys it needs depends on the task.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    #[serde(rename = "protocol")]
    _protocol: u32,
    pub seconds: f64,
    work: Option<u64>,
    #[serde(default)]
    pub latencies_ns: Vec<f64>,
    pub points: Option<Vec<Vec<f64>>>,
    pub expected_payoff: Option<f64>,
    pub log_weight: Option<f64>,
    pub chains: Option<Vec<Vec<Vec<f64>>>>,
    pub log_integral: Option<f64>,
    pub half_width: Option<f64>,
}

impl Reply {
    /// In protocol 2, from a line for each point and then an optional reply. Without that reply,
    /// the time is that which the harness waited for each point after the first.
    pub fn of_turns(output: &[u8], waits: &[Duration], rounds: usize) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Turn {
            point: Vec<f64>,
        }
        let text = String::from_utf8_lossy(output);
        let mut lines = text.lines();
        let read = |(round, line): (usize, &str)| {
            let unreadable = |why| {
                invalid!("its answer `{}` in round {round} cannot be read: {why}", excerpt(line))
            };
            Ok(decode::<Turn>(line).map_err(unreadable)?.point)
        };
        let points = (1..=rounds).zip(lines.by_ref()).map(read).collect::<Result<Vec<_>>>()?;
        ensure!(points.len() == rounds, "it played {} points in {rounds} rounds", points.len());
        // The first wait includes the program's start-up.
        let waits = &waits[usize::from(waits.len() > 1)..];
        let latencies_ns = Vec::from_iter(waits.iter().map(|wait| wait.as_nanos() as f64));
        let reply = match lines.collect::<String>().trim() {
            "" => Self {
                seconds: waits.iter().sum::<Duration>().as_secs_f64(),
                latencies_ns,
                ..Self::default()
            },
            last => Self::parse(last.as_bytes(), IN_TURNS)?,
        };
        ensure!(reply.points.is_none(), "its last line has `points`, which it has already played");
        Ok(Self { points: Some(points), ..reply })
    }

    pub fn parse(output: &[u8], expected: u32) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            protocol: u32,
        }
        let text = String::from_utf8_lossy(output);
        let line = text.trim();
        ensure!(!line.is_empty(), "it wrote no reply");
        let malformed = |error| invalid!("its reply `{}` cannot be read: {error}", excerpt(line));
        // The version first, so that a newer program is not blamed for its newer keys.
        let version = decode::<Version>(line).map_err(malformed)?.protocol;
        ensure!(
            version == expected,
            "it speaks protocol {version}, and the study expects {expected}"
        );
        let reply: Self = decode(line).map_err(malformed)?;
        ensure!(
            reply.latencies_ns.iter().chain(&reply.half_width).all(|&value| value >= 0.0),
            "its reply has a negative latency or `half_width`"
        );
        Ok(reply)
    }

    pub fn work(&self) -> Work {
        Work::terms(self.work.unwrap_or(0) as usize)
    }
}

/// A key that the task needs.
pub(super) fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| invalid!("its reply has no `{name}`"))
}

/// One point after another. Each must have this many coordinates, none too large to compute with.
pub(super) fn flatten_points(points: &[Vec<f64>], dimension: usize) -> Result<Vec<f64>> {
    for (number, point) in (1..).zip(points) {
        let size = point.len();
        ensure!(size == dimension, "point {number} has {size} coordinates and not {dimension}");
        ensure!(point.iter().all(|x| x.abs() < 1e150), "point {number} is past 1e150");
    }
    Ok(points.concat())
}
