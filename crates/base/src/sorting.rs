//! Sorting by a number.
//!
//! The standard library compiles some 10 kB of sorting code for every comparison that it is given.
//! These functions share one sort. They copy the items, so an inner loop should sort in place.

/// The items from the least key to the greatest. Items with equal keys keep their order, so a key
/// can be negated to put the greatest first.
pub fn sorted_by<T>(items: impl IntoIterator<Item = T>, mut key: impl FnMut(&T) -> f64) -> Vec<T> {
    let (keys, mut items): (_, Vec<_>) =
        items.into_iter().map(|item| (key(&item), Some(item))).unzip();
    ascending_order(keys).into_iter().filter_map(|index| items[index].take()).collect()
}

/// The numbers from the least to the greatest.
pub fn sorted(numbers: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut numbers = Vec::from_iter(numbers);
    sort(&mut numbers);
    numbers
}

/// The different numbers, from the least to the greatest.
pub fn distinct(numbers: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut numbers = sorted(numbers);
    numbers.dedup();
    numbers
}

#[inline(never)]
fn sort(numbers: &mut [f64]) {
    numbers.sort_unstable_by(f64::total_cmp);
}

#[inline(never)]
fn ascending_order(keys: Vec<f64>) -> Vec<usize> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_keys_keep_their_order_in_both_directions() {
        let items = [('a', 2.0), ('b', 1.0), ('c', 2.0), ('d', f64::INFINITY), ('e', 1.0)];
        let names = |items: Vec<(char, f64)>| String::from_iter(items.iter().map(|item| item.0));
        assert_eq!(names(sorted_by(items, |item| item.1)), "beacd");
        assert_eq!(names(sorted_by(items, |item| -item.1)), "dacbe");
        assert_eq!(distinct(items.map(|item| item.1)), [1.0, 2.0, f64::INFINITY]);
    }
}
