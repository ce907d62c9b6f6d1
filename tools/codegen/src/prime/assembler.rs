//! Collects x86-64 instructions, hands out registers and stack slots, and prints an `asm!` block.

use std::fmt::{self, Write};

pub(super) type Register = &'static str;

/// Appends one line of instructions.
macro_rules! emit {
    ($asm:expr, $($line:tt)*) => {{
        let line = format!($($line)*);
        $asm.push(line)
    }};
}
pub(super) use emit;

/// Every register but rsp and rdx, which is MULX's implicit operand. Rust cannot name the last two
/// as operands, so the block saves them itself, and they are the last resort.
const REGISTERS: [Register; 14] = [
    "rsi", "rdi", "rax", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rbx", "rbp",
];
const RESERVED: &[Register] = REGISTERS.split_at(12).1;

/// Where a word is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Register(Register),
    Stack(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => f.write_str(register),
            Self::Stack(slot) => write!(f, "qword ptr [rsp+{}]", 8 * slot),
        }
    }
}

#[derive(Default)]
pub(super) struct Assembler {
    lines: Vec<String>,
    live: Vec<Register>,
    touched: Vec<Register>,
    inputs: Vec<(Register, String)>,
    slots: usize,
}

impl Assembler {
    pub(super) fn push(&mut self, line: String) {
        self.lines.push(line);
    }

    /// A register that starts with the value of a Rust expression.
    pub(super) fn input(&mut self, expression: &str) -> Register {
        let register = self.take();
        self.inputs.push((register, expression.to_owned()));
        register
    }

    pub(super) fn take(&mut self) -> Register {
        let free = REGISTERS.iter().find(|free| !self.live.contains(free));
        let register = *free.expect("a free register");
        self.live.push(register);
        if !self.touched.contains(&register) {
            self.touched.push(register);
        }
        register
    }

    pub(super) fn release(&mut self, registers: &[Register]) {
        self.live.retain(|live| !registers.contains(live));
    }

    /// Copies a register to the stack.
    pub(super) fn store(&mut self, register: Register) -> Place {
        let slot = Place::Stack(self.slots);
        self.slots += 1;
        emit!(self, "mov {slot}, {register}");
        slot
    }

    /// Moves a word to the stack, freeing its register.
    pub(super) fn spill(&mut self, word: &mut Place) {
        if let Place::Register(register) = *word {
            *word = self.store(register);
            self.release(&[register]);
        }
    }

    /// Moves a word to a register.
    pub(super) fn load(&mut self, word: Place) -> Register {
        if let Place::Register(register) = word {
            return register;
        }
        let register = self.take();
        emit!(self, "mov {register}, {word}");
        register
    }

    /// One instruction for each pair of operands, in a carry chain that `first` starts.
    pub(super) fn chain(
        &mut self,
        [first, rest]: [&str; 2],
        targets: &[Register],
        sources: impl IntoIterator<Item = impl fmt::Display>,
    ) {
        for (i, (target, source)) in targets.iter().zip(sources).enumerate() {
            emit!(
                self,
                "{} {target}, {source}",
                if i == 0 { first } else { rest }
            );
        }
    }

    /// The body of a Rust function that runs the instructions and returns `result`.
    pub(super) fn finish(mut self, mut result: Vec<Register>, safety: &str) -> String {
        self.live.clone_from(&result);
        for register in result
            .iter_mut()
            .filter(|register| RESERVED.contains(register))
        {
            let nameable = self.take();
            emit!(self, "mov {nameable}, {register}");
            *register = nameable;
        }
        let (saved, mut operands): (Vec<Register>, Vec<Register>) = self
            .touched
            .iter()
            .partition(|register| RESERVED.contains(register));
        if self.lines.iter().any(|line| line.contains("rdx")) {
            operands.push("rdx");
        }
        if self.slots > 0 {
            self.lines.insert(0, format!("sub rsp, {}", 8 * self.slots));
            emit!(self, "add rsp, {}", 8 * self.slots);
        }
        for register in &saved {
            self.lines.insert(0, format!("push {register}"));
            emit!(self, "pop {register}");
        }

        let mut text = format!("    let mut out = [0; {}];\n", result.len());
        let mut line = |indent: usize, content: &str| {
            writeln!(text, "{:indent$}{content}", "").expect("a String grows");
        };
        line(4, &format!("// SAFETY: {safety}"));
        line(4, "unsafe {");
        line(8, "asm!(");
        self.lines
            .iter()
            .for_each(|code| line(12, &format!("\"{code}\",")));
        for register in operands {
            let position = result.iter().position(|&holder| holder == register);
            let output = position.map_or("_".to_owned(), |i| format!("out[{i}]"));
            match self.inputs.iter().find(|input| input.0 == register) {
                Some((_, input)) => {
                    line(12, &format!("inout(\"{register}\") {input} => {output},"))
                }
                None => line(12, &format!("out(\"{register}\") {output},")),
            }
        }
        let stack = if self.slots + saved.len() == 0 {
            ", nostack"
        } else {
            ""
        };
        line(12, &format!("options(pure, readonly{stack}),"));
        line(8, ");");
        line(4, "}");
        line(4, "out");
        text
    }
}

/// The name of a register's low 32 bits.
pub(super) fn low_half(register: Register) -> String {
    match register.ends_with(char::is_numeric) {
        true => format!("{register}d"),
        false => register.replacen('r', "e", 1),
    }
}

/// The first `len` words at the address in `pointer`.
pub(super) fn words_at(pointer: Register, len: usize) -> Vec<String> {
    (0..len).map(|i| format!("[{pointer}+{}]", 8 * i)).collect()
}
