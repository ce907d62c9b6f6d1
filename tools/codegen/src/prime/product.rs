//! Double-length products, with MULX feeding the two carry chains of ADCX and ADOX.

use super::assembler::{Assembler, Place, Register, emit, words_at};

/// Up to this many words, a whole product stays in registers.
pub(super) const SHORT: usize = 4;

/// a · b, from their addresses.
pub(super) fn multiply(asm: &mut Assembler, len: usize, a: Register, b: Register) -> Vec<Place> {
    let mut product = Vec::new();
    for (i, multiplier) in words_at(b, len).iter().enumerate() {
        emit!(asm, "mov rdx, {multiplier}");
        add_row(asm, &mut product, i, &words_at(a, len));
        if len > SHORT {
            asm.spill(&mut product[i]);
        }
    }
    asm.release(&[a, b]);
    if len > SHORT {
        product.iter_mut().for_each(|word| asm.spill(word));
    }
    product
}

/// a², from its address: the products off the diagonal once, doubled, plus the diagonal.
pub(super) fn square(asm: &mut Assembler, len: usize, a: Register) -> Vec<Place> {
    let words = words_at(a, len);
    // It starts at word 1.
    let mut cross = Vec::new();
    for i in 0..len - 1 {
        emit!(asm, "mov rdx, {}", words[i]);
        add_row(asm, &mut cross, 2 * i, &words[i + 1..]);
        if len > SHORT && i < len - 1 - SHORT {
            cross[2 * i..][..2]
                .iter_mut()
                .for_each(|word| asm.spill(word));
        }
    }
    let mut product = Vec::new();
    emit!(asm, "xor edx, edx");
    for (i, word) in words.iter().enumerate() {
        let (low, high) = (asm.take(), asm.take());
        emit!(asm, "mov rdx, {word}; mulx {high}, {low}, rdx");
        for (position, diagonal) in [(2 * i, low), (2 * i + 1, high)] {
            let mut sum = Place::Register(diagonal);
            if position == 2 * len - 1 {
                emit!(asm, "mov edx, 0; adox {sum}, rdx; adcx {sum}, rdx");
            } else if position > 0 {
                let twice = asm.load(cross[position - 1]);
                emit!(asm, "adcx {twice}, {twice}; adox {twice}, {diagonal}");
                asm.release(&[diagonal]);
                sum = Place::Register(twice);
            }
            if len > SHORT {
                asm.spill(&mut sum);
            }
            product.push(sum);
        }
    }
    asm.release(&[a]);
    product
}

/// Adds rdx · `factors` to the words of `sum` from `start` on, which are as many as the factors
/// or none at all. `sum` grows by the row's top word.
pub(super) fn add_row(asm: &mut Assembler, sum: &mut Vec<Place>, start: usize, factors: &[String]) {
    if sum.is_empty() {
        return first_row(asm, sum, factors);
    }
    let (low, high) = (asm.take(), asm.take());
    emit!(asm, "xor {low}, {low}");
    for (j, factor) in factors.iter().enumerate() {
        let step = format!(
            "mulx {high}, {low}, {factor}; adcx {}, {low}",
            sum[start + j]
        );
        match sum.get(start + j + 1) {
            Some(next) => emit!(asm, "{step}; adox {next}, {high}"),
            None => asm.push(step),
        }
    }
    if factors.len() > 1 {
        emit!(asm, "mov edx, 0; adox {high}, rdx");
    }
    emit!(asm, "adc {high}, 0");
    sum.push(Place::Register(high));
    asm.release(&[low]);
}

fn first_row(asm: &mut Assembler, sum: &mut Vec<Place>, factors: &[String]) {
    let (lowest, mut top, low) = (asm.take(), asm.take(), asm.take());
    emit!(asm, "mulx {top}, {lowest}, {}", factors[0]);
    sum.extend([lowest, top].map(Place::Register));
    for (j, factor) in factors[1..].iter().enumerate() {
        let high = asm.take();
        let add = if j == 0 { "add" } else { "adc" };
        emit!(asm, "mulx {high}, {low}, {factor}; {add} {top}, {low}");
        sum.push(Place::Register(high));
        top = high;
    }
    emit!(asm, "adc {top}, 0");
    asm.release(&[low]);
}
