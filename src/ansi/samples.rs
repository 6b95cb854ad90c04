//! Seeded program output for property tests. `TERMKEEP_SOAK` multiplies their cases.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

pub fn config(cases: u32) -> Config {
    let factor = std::env::var("TERMKEEP_SOAK").map_or(1, |factor| factor.parse().unwrap());
    Config {
        cases: cases * factor,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Text, controls and sequences of every kind, some of them broken.
pub fn output() -> impl Strategy<Value = Vec<u8>> {
    let fixed = [
        "\r\n",
        "\n",
        "\r",
        "\t",
        "\x08",
        "\x0b",
        "\x0e",
        "\x0f",
        "\x18",
        "\x07",
        "漢字",
        "e\u{301}",
        "👨‍👩‍👧",
        "❤\u{fe0f}",
        "🇳🇴",
        "\x1b[H",
        "\x1b[J",
        "\x1b[2J",
        "\x1b[3J",
        "\x1bc",
        "\x1b7",
        "\x1b8",
        "\x1bM",
        "\x1bD",
        "\x1bE",
        "\x1bH",
        "\x1b#8",
        "\x1b(0",
        "\x1b[!p",
        "\x1b[4h",
        "\x1b[>1u",
        "\x1b[<u",
        "\x1b[1;7;38;5;9m",
        "\x1b[44m",
        "\x1b]0;title\x07",
        "\x1b]8;;http://a\x1b\\",
        "\x1b]11;?\x07",
        "\x1b]52;c;?\x07",
        "\x1b]133;A\x07",
        "\x1bPq#\x1b\\",
        "\x1b[",
        "\x1b]",
        "\x1b",
    ];
    let number = prop_oneof![8 => 0..12u32, 1 => select(vec![200, 65_535, u32::MAX])];
    let csi =
        (prop::collection::vec(number, 0..3), "[@A-MPSTXZ`abdefgmnrstu]").prop_map(|(numbers, action)| {
            let numbers: Vec<String> =
                numbers.iter().map(|n| if action == "b" { n % 300 } else { *n }.to_string()).collect();
            format!("\x1b[{}{action}", numbers.join(";"))
        });
    let mode = (select(vec![1, 3, 6, 7, 25, 47, 69, 1047, 1048, 1049, 2026, 2027]), "[hl]");
    let text = prop_oneof![
        4 => "[a-z ]{1,30}",
        5 => select(fixed.to_vec()).prop_map(String::from),
        4 => csi,
        1 => mode.prop_map(|(mode, action)| format!("\x1b[?{mode}{action}")),
    ];
    let piece =
        prop_oneof![14 => text.prop_map(String::into_bytes), 1 => prop::collection::vec(any::<u8>(), 1..6)];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

pub fn cuts() -> impl Strategy<Value = Vec<Index>> {
    prop::collection::vec(any::<Index>(), 1..40)
}

/// `bytes` as the reads that `cuts` makes of them.
pub fn reads<'a>(bytes: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut places: Vec<usize> =
        cuts.iter().map(|cut| cut.index(bytes.len() + 1)).chain([0, bytes.len()]).collect();
    places.sort_unstable();
    places.windows(2).map(|pair| &bytes[pair[0]..pair[1]]).collect()
}
