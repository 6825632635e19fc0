//! Counts the memory that each thread takes, so that a script can be stopped before it takes too much.
//!
//! Rhai's own size limits walk a whole array at every push, which makes building a list quadratic.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

thread_local! {
    static TAKEN: Cell<isize> = const { Cell::new(0) };
}

/// Bytes allocated minus bytes freed by this thread. Only differences mean anything.
pub(super) fn taken() -> isize {
    TAKEN.get()
}

fn add(bytes: isize) {
    TAKEN.set(TAKEN.get().wrapping_add(bytes));
}

/// Wraps the program's global allocator. Without it, scripts have a limit on time but not on memory.
pub struct Metered<A>(pub A);

// SAFETY: every call goes to the inner allocator unchanged, and counting never allocates.
#[expect(unsafe_code)]
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        add(layout.size().cast_signed());
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        add(layout.size().cast_signed());
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        add(-layout.size().cast_signed());
        unsafe { self.0.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        add(new_size.cast_signed() - layout.size().cast_signed());
        unsafe { self.0.realloc(block, layout, new_size) }
    }
}
