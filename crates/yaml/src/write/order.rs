//! The order in which go-yaml writes keys: numbers by value, and other characters before letters.

use std::cmp::Ordering;

/// With `letters_first_after_digits`, as version 3 of the library has it.
pub(super) fn compare(a: &str, b: &str, letters_first_after_digits: bool) -> Ordering {
    let shared = a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(x, y)| x == y).count());
    let (prefix, a, b) = (&a[..shared], &a[shared..], &b[shared..]);
    let (Some(x), Some(y)) = (a.chars().next(), b.chars().next()) else { return a.len().cmp(&b.len()) };
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => x.cmp(&y),
        (false, false) => {
            // Zeros count once the number has begun.
            let mut digits_before = prefix.bytes().rev().take_while(u8::is_ascii_digit);
            let start = i64::from((x == '0' || y == '0') && digits_before.any(|digit| digit != b'0'));
            (number(a, start), x).cmp(&(number(b, start), y))
        }
        (x_is_letter, y_is_letter) => {
            let after_digit = letters_first_after_digits && prefix.ends_with(|last: char| last.is_ascii_digit());
            if after_digit { y_is_letter.cmp(&x_is_letter) } else { x_is_letter.cmp(&y_is_letter) }
        }
    }
}

/// The value and length of the digits at the start of `text`.
fn number(text: &str, start: i64) -> (i64, usize) {
    text.bytes().take_while(u8::is_ascii_digit).fold((start, 0), |(value, length), digit| {
        (value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), length + 1)
    })
}

/// A merge sort, because the order is not transitive for every set of keys and the standard sorts may then panic.
pub(super) fn sort<T: Copy>(items: &mut [T], is_less: &impl Fn(T, T) -> bool) {
    if items.len() < 2 {
        return;
    }
    let middle = items.len() / 2;
    sort(&mut items[..middle], is_less);
    sort(&mut items[middle..], is_less);
    if !is_less(items[middle], items[middle - 1]) {
        return;
    }
    let (mut right, mut next) = (middle, 0);
    for left in Vec::from(&items[..middle]) {
        while right < items.len() && is_less(items[right], left) {
            items[next] = items[right];
            (right, next) = (right + 1, next + 1);
        }
        items[next] = left;
        next += 1;
    }
}
