//! Runs the model: word pieces in, the mean of their vectors out.
//!
//! The runtime is `rten` because it is plain Rust, so the build downloads and links nothing for it.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::models::{Model as _, WordPiece};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};

use super::files::{VOCABULARY, WEIGHTS};
use super::vector::{DIMENSIONS, Vector};

/// The longest input that the model was trained on.
const PIECES: usize = 128;
/// More than that many pieces ever take.
const TEXT_BYTES: usize = 16 * PIECES;
/// The pieces `[CLS]` and `[SEP]`, between which a text stands.
const FRAME: [i32; 2] = [101, 102];
const MAX_THREADS: usize = 4;
/// English has about 1.2 pieces to a word. With this many, the model is reading letters.
const FOREIGN: f32 = 2.0;

pub struct Model {
    network: rten::Model,
    vocabulary: WordPiece,
    threads: Arc<ThreadPool>,
}

impl Model {
    pub(super) fn load(dir: &Path) -> Result<Self> {
        // Those that this model has. The others then stay out of the binary.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );

        let pieces = String::from_utf8(VOCABULARY.read(dir)?)?.lines().map(String::from).zip(0..).collect();
        Ok(Self {
            vocabulary: WordPiece::from_vocab(pieces, Default::default()),
            network: ModelOptions::with_ops(operators).prepack_weights(true).load(WEIGHTS.read(dir)?)?,
            threads: ThreadPool::with_num_threads(Self::threads()).into(),
        })
    }

    /// How many texts are worth embedding at once.
    pub fn threads() -> usize {
        std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)
    }

    // The crate's `Tokenizer` joins the same three steps, but cannot be shared between threads.
    fn pieces(&self, text: &str) -> Result<Vec<i32>> {
        let normalizer = normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true });
        let (text, _) = normalizer.normalize(&text[..text.floor_char_boundary(TEXT_BYTES)])?;
        let mut pieces = Vec::new();
        let words = pre_tokenizers::Bert::new().pre_tokenize(&text)?;
        for word in words.into_iter().flat_map(apart_at_ideographs) {
            self.vocabulary.encode_with_offsets(word, &mut |_, piece| pieces.push(piece.cast_signed()))?;
        }
        pieces.truncate(PIECES - FRAME.len());
        Ok(pieces)
    }

    /// Whether it knows most of the words. To it, any two texts in another language are alike.
    pub fn understands(&self, text: &str) -> bool {
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).take(40).collect();
        let is_latin = 2 * words.iter().filter(|word| word.is_ascii()).count() > words.len();
        let pieces = self.pieces(&words.join(" ")).map_or(PIECES, |pieces| pieces.len());
        is_latin && (pieces as f32) < FOREIGN * words.len() as f32
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        let pieces = [&FRAME[..1], &self.pieces(text)?, &FRAME[1..]].concat();
        let count = pieces.len();
        let inputs =
            [("input_ids", pieces), ("attention_mask", vec![1; count]), ("token_type_ids", vec![0; count])];
        let input =
            |(name, values)| Ok((self.network.node_id(name)?, Value::from_shape([1, count], values)?.into()));
        let inputs = inputs.into_iter().map(input).collect::<Result<_>>()?;
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let [output] =
            self.network.run_n(inputs, [self.network.node_id("last_hidden_state")?], Some(options))?;
        let (_, values) = output.into_shape_vec::<f32, 3>().context("the model gave no vectors")?;

        let mut sum = [0.0; DIMENSIONS];
        for piece in values.chunks_exact(DIMENSIONS) {
            sum.iter_mut().zip(piece).for_each(|(sum, value)| *sum += value);
        }
        Ok(Vector::towards(&sum))
    }
}

/// To this model, each Chinese character is a word. The crate leaves that step out.
fn apart_at_ideographs(word: &str) -> impl Iterator<Item = &str> {
    let is_ideograph =
        |c| matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}');
    let halves = word.split_inclusive(is_ideograph).flat_map(move |part| {
        let (before, ideograph) = part.split_at(part.trim_end_matches(is_ideograph).len());
        [before, ideograph]
    });
    halves.filter(|half| !half.is_empty())
}
