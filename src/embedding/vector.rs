//! A direction, kept in a byte for each dimension.

pub(super) const DIMENSIONS: usize = 384;

#[derive(Clone, Debug)]
pub struct Vector([i8; DIMENSIONS]);

/// A bit for each dimension. Vectors that are close differ in few.
pub struct Signs(pub [u8; DIMENSIONS / 8]);

impl Vector {
    pub(super) fn towards(values: &[f32; DIMENSIONS]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        Self(values.map(|value| (value / largest * 127.0).round() as i8))
    }

    pub fn from_bytes(bytes: [u8; DIMENSIONS]) -> Self {
        Self(bytes.map(u8::cast_signed))
    }

    pub fn bytes(&self) -> [u8; DIMENSIONS] {
        self.0.map(i8::cast_unsigned)
    }

    fn dot(&self, other: &Self) -> f64 {
        self.0.iter().zip(&other.0).map(|(own, its)| i32::from(*own) * i32::from(*its)).sum::<i32>().into()
    }

    pub fn cosine(&self, other: &Self) -> f64 {
        self.dot(other) / (self.dot(self) * other.dot(other)).sqrt().max(1.0)
    }

    /// With the direction halfway between two others, which stands for their texts read together.
    pub fn cosine_with_both(&self, first: &Self, second: &Self) -> f64 {
        (self.cosine(first) + self.cosine(second))
            / (2.0 + 2.0 * first.cosine(second)).sqrt().max(f64::EPSILON)
    }

    pub fn signs(&self) -> Signs {
        let byte =
            |at: usize| self.0[8 * at..][..8].iter().fold(0, |byte, value| byte << 1 | u8::from(*value > 0));
        Signs(std::array::from_fn(byte))
    }
}

impl Signs {
    pub fn distance(&self, other: &Self) -> u32 {
        let words = self.0.as_chunks().0.iter().zip(other.0.as_chunks().0);
        words.map(|(own, its)| (u64::from_ne_bytes(*own) ^ u64::from_ne_bytes(*its)).count_ones()).sum()
    }
}
