//! What a host's handle points to.

use std::mem::ManuallyDrop;

use slatebridge::Result;

use crate::Runtime;

/// An object of the core, with the runtime that serves it. In a forked child it
/// refuses every use, and is leaked rather than torn down.
#[derive(Debug)]
pub struct Handle<T>(ManuallyDrop<(T, Runtime)>);

impl<T> Handle<T> {
    /// Binds `value` to `runtime`.
    pub fn new(value: T, runtime: Runtime) -> Self {
        Self(ManuallyDrop::new((value, runtime)))
    }

    /// Lends the object and its runtime.
    pub fn get(&self) -> Result<(&T, &Runtime)> {
        let (value, runtime) = &*self.0;
        runtime.check_process()?;
        Ok((value, runtime))
    }

    /// Lends the object for changing, and its runtime.
    pub fn get_mut(&mut self) -> Result<(&mut T, &Runtime)> {
        let (value, runtime) = &mut *self.0;
        runtime.check_process()?;
        Ok((value, runtime))
    }

    /// Ends the handle, and returns the object and its runtime.
    pub fn into_parts(self) -> Result<(T, Runtime)> {
        self.get()?;
        // SAFETY: the outer `ManuallyDrop` keeps `drop` from taking the parts again.
        Ok(unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) })
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        if self.0.1.check_process().is_ok() {
            // SAFETY: this is the last use of the parts.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}
