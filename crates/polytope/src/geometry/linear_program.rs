//! The simplex method on a small dense body whose origin is inside.

use shiftbench_base::Work;

use super::AffineFrame;

/// Rates and gains below this are rounding error. The rows have length 1.
const NEGLIGIBLE: f64 = 1e-11;

/// A point of the body, and every variable as a linear function of the nonbasic ones.
///
/// The variables are the rows' slacks, numbered as the rows, and then the coordinates. The point
/// stays where one linear program left it, so the next one starts near a vertex.
pub(super) struct Dictionary {
    /// For each basic variable, how fast it falls with each nonbasic one, and then its value.
    table: Vec<f64>,
    basic: Vec<usize>,
    nonbasic: Vec<usize>,
    /// Whether a variable may be negative.
    is_free: Vec<bool>,
    /// Whether a row has been the only one to end an edge, which shows that it is a facet.
    is_facet: Vec<bool>,
    pub work: Work,
}

/// How a maximisation ended.
enum End {
    Optimal(f64),
    /// The objective can pass the given ceiling.
    Above,
    Stalled,
}

impl Dictionary {
    pub fn new(frame: &AffineFrame) -> Self {
        let (rows, dimension) = frame.normals.shape();
        let mut table = Vec::with_capacity(rows * (dimension + 1));
        for (normal, &offset) in frame.normals.row_iter().zip(&frame.offsets) {
            table.extend(normal.iter().copied().chain([offset]));
        }
        Self {
            table,
            basic: (0..rows).collect(),
            nonbasic: (rows..rows + dimension).collect(),
            is_free: (0..rows + dimension).map(|variable| variable >= rows).collect(),
            is_facet: vec![false; rows],
            work: Work::default(),
        }
    }

    /// The greatest value of `direction`·y over a bounded body, for a direction of length 1.
    pub fn support(mut self, direction: &[f64]) -> Option<f64> {
        let objective = direction.iter().map(|gain| -gain).chain([0.0]).collect();
        match self.maximise(objective, f64::INFINITY) {
            End::Optimal(value) => Some(value),
            End::Above | End::Stalled => None,
        }
    }

    /// Each row's slack at a vertex, which is the farthest from `away_from` if a row is given.
    ///
    /// The body may hold lines, but must be bounded across them.
    pub fn slacks_at_vertex(mut self, away_from: Option<usize>) -> Option<Vec<f64>> {
        let width = self.nonbasic.len() + 1;
        // Unequal weights on the slacks leave no edge level, so the optimum is a vertex.
        let mut objective = vec![0.0; width];
        for (index, row) in self.table.chunks_exact(width).enumerate() {
            let weight = (2.0 + (index as f64).sin()) / row[width - 1];
            objective.iter_mut().zip(row).for_each(|(sum, entry)| *sum -= weight * entry);
        }
        let End::Optimal(_) = self.maximise(objective, f64::INFINITY) else { return None };
        if let Some(row) = away_from {
            let End::Optimal(_) = self.maximise(self.slack_of(row), f64::INFINITY) else {
                return None;
            };
        }
        let mut slacks = vec![0.0; self.is_facet.len()];
        for (&variable, row) in self.basic.iter().zip(self.table.chunks_exact(width)) {
            slacks[variable] = row[width - 1];
        }
        Some(slacks)
    }

    /// A row's slack, laid out as a row of the table.
    fn slack_of(&self, row: usize) -> Vec<f64> {
        let width = self.nonbasic.len() + 1;
        match self.basic.iter().position(|&variable| variable == row) {
            Some(place) => self.table[place * width..][..width].to_vec(),
            None => {
                self.nonbasic.iter().map(|&other| -f64::from(other == row)).chain([0.0]).collect()
            }
        }
    }

    /// Removes a row if the others keep its slack above −`tolerance`, and says whether it did.
    pub fn remove_if_redundant(&mut self, row: usize, tolerance: f64) -> bool {
        if self.is_facet[row] {
            return false;
        }
        let objective = self.slack_of(row).iter().map(|entry| -entry).collect();
        self.is_free[row] = true;
        self.is_free[row] = matches!(self.maximise(objective, tolerance), End::Optimal(_));
        if self.is_free[row]
            && let Some(place) = self.basic.iter().position(|&variable| variable == row)
        {
            self.forget(place);
        }
        self.is_free[row]
    }

    /// Drops a basic variable that is free for good, since it can never stop a step.
    fn forget(&mut self, place: usize) {
        let width = self.nonbasic.len() + 1;
        let last = self.table.len() - width;
        self.table.copy_within(last.., place * width);
        self.table.truncate(last);
        self.basic.swap_remove(place);
    }

    /// The objective is laid out as a row of the table. No step takes it past `ceiling`.
    fn maximise(&mut self, mut objective: Vec<f64>, ceiling: f64) -> End {
        let dimension = self.nonbasic.len();
        let mut steps_in_place = 0;
        for _ in 0..=100 * (self.basic.len() + dimension) {
            let gain = |column: usize| match self.is_free[self.nonbasic[column]] {
                true => objective[column].abs(),
                false => -objective[column],
            };
            // Bland's rule is slow but cannot cycle.
            let is_stuck = steps_in_place > 2 * dimension;
            let improving = (0..dimension).filter(|&column| gain(column) > NEGLIGIBLE);
            let entering = match is_stuck {
                true => improving.min_by_key(|&column| self.nonbasic[column]),
                false => improving.max_by(|&a, &b| gain(a).total_cmp(&gain(b))),
            };
            let Some(column) = entering else { return End::Optimal(objective[dimension]) };
            let gain = gain(column);
            let sign = -objective[column].signum();
            let Some((place, step, is_alone)) = self.first_in_the_way(column, sign, is_stuck)
            else {
                return End::Above;
            };
            if objective[dimension] + gain * step > ceiling {
                return End::Above;
            }
            self.is_facet[self.basic[place]] |= is_alone;
            steps_in_place = if step > NEGLIGIBLE { 0 } else { steps_in_place + 1 };
            self.pivot(place, column, &mut objective);
            let is_coordinate = self.basic[place] >= self.is_facet.len();
            if is_coordinate {
                self.forget(place);
            }
        }
        End::Stalled
    }

    /// The ratio test: the place of the basic variable that first falls to 0 as a nonbasic one
    /// moves, the length of that step, and whether no other falls to 0 with it.
    fn first_in_the_way(
        &self,
        column: usize,
        sign: f64,
        is_stuck: bool,
    ) -> Option<(usize, f64, bool)> {
        let dimension = self.nonbasic.len();
        let mut falling = Vec::with_capacity(self.basic.len());
        // Harris's rule: of the rows that tie to within rounding, take the largest pivot.
        let mut longest = f64::INFINITY;
        for (place, row) in self.table.chunks_exact(dimension + 1).enumerate() {
            let rate = sign * row[column];
            let slack = row[dimension].max(0.0);
            if (rate > NEGLIGIBLE) & (slack <= longest * rate) && !self.is_free[self.basic[place]] {
                longest = longest.min((slack + 1e-12) / rate);
                falling.push((place, rate, slack));
            }
        }
        falling.retain(|(_, rate, slack)| slack / rate <= longest);
        let is_alone = falling.len() == 1;
        let ties = falling.into_iter();
        let (place, rate, slack) = match is_stuck {
            true => ties.min_by_key(|&(place, ..)| self.basic[place]),
            false => ties.max_by(|a, b| a.1.total_cmp(&b.1)),
        }?;
        Some((place, slack / rate, is_alone))
    }

    fn pivot(&mut self, place: usize, column: usize, objective: &mut [f64]) {
        let width = objective.len();
        let mut solved = self.table[place * width..][..width].to_vec();
        let pivot = std::mem::replace(&mut solved[column], 1.0);
        solved[width - 1] = solved[width - 1].max(0.0);
        solved.iter_mut().for_each(|entry| *entry /= pivot);
        for row in self.table.chunks_exact_mut(width).chain([objective]) {
            let factor = std::mem::take(&mut row[column]);
            if factor != 0.0 {
                row.iter_mut().zip(&solved).for_each(|(entry, solved)| *entry -= factor * solved);
            }
        }
        self.table[place * width..][..width].copy_from_slice(&solved);
        std::mem::swap(&mut self.basic[place], &mut self.nonbasic[column]);
        self.work += Work::rows(self.table.len());
    }
}
