//! The assignment problem, by the Hungarian method with shortest augmenting paths: O(n³).

/// The greatest sum of `count` entries, one from each row and each column of a square matrix.
pub(super) fn heaviest_matching(weights: &[f64], count: usize) -> f64 {
    let weight = |row: usize, column: usize| weights[row * count + column];
    // No entry of a matched row exceeds the sum of its two prices, and a matched entry equals it.
    let mut row_prices = vec![0.0; count];
    let mut column_prices = vec![0.0; count];
    // Each new row starts from an extra column, at the end.
    let mut owners: Vec<Option<usize>> = vec![None; count + 1];
    for new_row in 0..count {
        owners[count] = Some(new_row);
        let mut is_reached = vec![false; count + 1];
        let mut slacks = vec![f64::INFINITY; count];
        let mut previous = vec![count; count];
        let mut column = count;
        while let Some(row) = owners[column] {
            is_reached[column] = true;
            let (mut least, mut nearest) = (f64::INFINITY, 0);
            for next in (0..count).filter(|&next| !is_reached[next]) {
                let slack = row_prices[row] + column_prices[next] - weight(row, next);
                if slack < slacks[next] {
                    (slacks[next], previous[next]) = (slack, column);
                }
                if slacks[next] < least {
                    (least, nearest) = (slacks[next], next);
                }
            }
            row_prices[new_row] -= least;
            for other in 0..count {
                match owners[other] {
                    Some(owner) if is_reached[other] => {
                        row_prices[owner] -= least;
                        column_prices[other] += least;
                    }
                    _ => slacks[other] -= least,
                }
            }
            column = nearest;
        }
        // The path has ended at a free column, and each row on it moves one column along.
        while column != count {
            owners[column] = owners[previous[column]];
            column = previous[column];
        }
    }
    (0..count).filter_map(|column| Some(weight(owners[column]?, column))).sum()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::RngExt;
    use shiftbench_base::Seed;

    use super::*;

    #[test]
    fn the_matching_is_the_best_of_all_permutations() {
        let mut rng = Seed(0).rng();
        for (count, _) in (1..=6).cartesian_product(0..50) {
            let draw = |_| f64::from(rng.random_range(0..8u8));
            let weights = (0..count * count).map(draw).collect_vec();
            let total = |columns: Vec<usize>| -> f64 {
                weights.chunks(count).zip(columns).map(|(row, column)| row[column]).sum()
            };
            let best = (0..count).permutations(count).map(total).fold(0.0, f64::max);
            assert_eq!(heaviest_matching(&weights, count), best, "{weights:?}");
        }
    }
}
