//! Requests to valgrind's memcheck, which reports every branch and address that depends on
//! undefined memory. Marking secrets as undefined turns that into a test for constant time.

const RUNNING_ON_VALGRIND: usize = 0x1001;
const COUNT_ERRORS: usize = 0x1201;
const CHANGE_ERR_DISABLEMENT: usize = 0x1801;
const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;
const MAKE_MEM_DEFINED: usize = 0x4d43_0002;
const GET_VBITS: usize = 0x4d43_0008;

pub fn is_running() -> bool {
    request(RUNNING_ON_VALGRIND, [0; 3]) != 0
}

/// How many errors memcheck has seen so far.
pub fn error_count() -> usize {
    request(COUNT_ERRORS, [0; 3])
}

/// Runs `work` with memcheck's reports switched off.
pub fn unreported<T>(work: impl FnOnce() -> T) -> T {
    request(CHANGE_ERR_DISABLEMENT, [1, 0, 0]);
    let result = work();
    request(CHANGE_ERR_DISABLEMENT, [usize::MAX, 0, 0]);
    result
}

pub fn mark_secret<T: ?Sized>(value: &mut T) {
    mark(MAKE_MEM_UNDEFINED, value);
}

pub fn mark_public<T: ?Sized>(value: &mut T) {
    mark(MAKE_MEM_DEFINED, value);
}

/// Whether any bit of `bytes` depends on something that was marked secret.
pub fn is_secret(bytes: &[u8]) -> bool {
    let mut undefined = alloc::vec![0u8; bytes.len()];
    let addresses = [bytes.as_ptr(), undefined.as_mut_ptr()].map(<*const u8>::expose_provenance);
    request(GET_VBITS, [addresses[0], addresses[1], bytes.len()]);
    undefined.iter().any(|&bits| bits != 0)
}

fn mark<T: ?Sized>(code: usize, value: &mut T) {
    let len = size_of_val(value);
    request(
        code,
        [core::ptr::from_mut(value).expose_provenance(), len, 0],
    );
}

/// Returns 0 outside valgrind, and on other CPUs than x86-64.
fn request(code: usize, [first, second, third]: [usize; 3]) -> usize {
    let arguments = [code, first, second, third, 0, 0];
    let mut result = 0;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: valgrind knows this sequence, which on a real CPU changes only flags. The one request
    // that writes is given a buffer of the length that it states.
    unsafe {
        core::arch::asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") arguments.as_ptr(),
            inout("rdx") result,
            options(nostack),
        );
    }
    result
}
