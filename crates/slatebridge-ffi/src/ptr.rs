//! Pointers whose types say who owns what.
//!
//! Each is a plain C pointer to the host. None can be built from a raw pointer
//! in safe Rust, so a function that takes them needs no `unsafe`, and its
//! signature shows what it consumes. Every null check is here.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use slatebridge::{Bytes, Error, Result};

fn null(name: &str) -> Error {
    Error::invalid(format!("`{name}` is NULL"))
}

/// A pointer whose ownership moves with it: into a call that consumes it, or out
/// to the host. Rust cannot use one twice:
///
/// ```compile_fail,E0382
/// let txn = slatebridge_ffi::ptr::Owned::new(1);
/// let committed = txn.take("txn");
/// let rolled_back = txn.take("txn");
/// ```
#[repr(transparent)]
#[derive(Debug)]
pub struct Owned<T>(Option<Box<T>>);

impl<T> Owned<T> {
    /// Moves `value` to the heap.
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    /// NULL.
    pub const fn null() -> Self {
        Self(None)
    }

    /// Frees the pointer and returns what it held.
    pub fn take(self, name: &str) -> Result<T> {
        self.0.map(|boxed| *boxed).ok_or_else(|| null(name))
    }

    /// Lends the pointer, as a host would.
    pub fn shared(&self) -> Shared<'_, T> {
        Shared(self.0.as_deref())
    }

    /// Lends the pointer to one caller, as a host would.
    pub fn exclusive(&mut self) -> Exclusive<'_, T> {
        Exclusive(self.0.as_deref_mut())
    }
}

impl<T> Default for Owned<T> {
    fn default() -> Self {
        Self::null()
    }
}

/// A pointer that is lent for the call, perhaps to several threads at once. It
/// cannot be kept:
///
/// ```compile_fail
/// fn keep(db: slatebridge_ffi::ptr::Shared<'_, i32>) -> Option<&'static i32> {
///     db.optional()
/// }
/// ```
#[repr(transparent)]
#[derive(Debug)]
pub struct Shared<'a, T>(Option<&'a T>);

impl<'a, T> Shared<'a, T> {
    /// The value of an argument that must not be NULL.
    pub fn get(self, name: &str) -> Result<&'a T> {
        self.0.ok_or_else(|| null(name))
    }

    /// The value of an argument that may be.
    pub fn optional(self) -> Option<&'a T> {
        self.0
    }
}

impl<'a, T> From<Option<&'a T>> for Shared<'a, T> {
    fn from(value: Option<&'a T>) -> Self {
        Self(value)
    }
}

/// A pointer that is lent for the call, and to no other call meanwhile.
#[repr(transparent)]
#[derive(Debug)]
pub struct Exclusive<'a, T>(Option<&'a mut T>);

impl<'a, T> Exclusive<'a, T> {
    /// The value of an argument that must not be NULL.
    pub fn get(self, name: &str) -> Result<&'a mut T> {
        self.0.ok_or_else(|| null(name))
    }

    /// The value of an argument that may be.
    pub fn optional(self) -> Option<&'a mut T> {
        self.0
    }
}

impl<'a, T> From<Option<&'a mut T>> for Exclusive<'a, T> {
    fn from(value: Option<&'a mut T>) -> Self {
        Self(value)
    }
}

/// Where the host wants a result. What is there is never read or dropped.
#[repr(transparent)]
#[derive(Debug)]
pub struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<'a, T> Out<'a, T> {
    /// Clears an output that must not be NULL, so that the host finds NULL or
    /// zero there if the call then fails, and lends it to be assigned.
    pub fn cleared(self, name: &str) -> Result<&'a mut T>
    where
        T: Default,
    {
        Ok(self.0.ok_or_else(|| null(name))?.write(T::default()))
    }

    /// An output that the host may decline.
    pub fn optional(self) -> Option<&'a mut MaybeUninit<T>> {
        self.0
    }
}

impl<'a, T> From<Option<&'a mut MaybeUninit<T>>> for Out<'a, T> {
    fn from(slot: Option<&'a mut MaybeUninit<T>>) -> Self {
        Self(slot)
    }
}

/// A NUL-terminated UTF-8 string that is lent for the call.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

// SAFETY: it stands for a `&CStr`.
unsafe impl Send for Text<'_> {}

impl<'a> Text<'a> {
    /// The text of an argument that must not be NULL.
    pub fn get(self, name: &str) -> Result<&'a str> {
        self.optional(name)?.ok_or_else(|| null(name))
    }

    /// The text of an argument that may be.
    pub fn optional(self, name: &str) -> Result<Option<&'a str>> {
        if self.0.is_null() {
            return Ok(None);
        }
        // SAFETY: a `Text` comes from a `CStr`, or from a host that promises one for `'a`.
        let text = unsafe { CStr::from_ptr(self.0) }.to_str();
        text.map(Some).map_err(|error| Error::invalid(format!("`{name}` is not UTF-8: {error}")))
    }
}

impl<'a> From<Option<&'a CStr>> for Text<'a> {
    fn from(text: Option<&'a CStr>) -> Self {
        Self(text.map_or(std::ptr::null(), CStr::as_ptr), PhantomData)
    }
}

/// `len` items at `data`, which may be NULL if there are none.
///
/// # Safety
/// Unless it is NULL, `data` points to `len` items that last, unchanged, for `'a`.
pub unsafe fn items<'a, T>(data: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    if data.is_null() {
        return Err(null(name));
    }
    // A negative length that was cast to `size_t`; no slice may be this long.
    if len > isize::MAX.unsigned_abs() / size_of::<T>().max(1) {
        return Err(Error::invalid(format!("`{name}` has the impossible length {len}")));
    }
    // SAFETY: `data` is not NULL and `len` is in range; the caller promises the rest.
    Ok(unsafe { std::slice::from_raw_parts(data, len) })
}

/// [`items`], for a `const void *` and its size.
///
/// # Safety
/// As for [`items`].
pub unsafe fn bytes<'a>(data: *const c_void, len: usize, name: &str) -> Result<&'a [u8]> {
    // SAFETY: the same promise.
    unsafe { items(data.cast(), len, name) }
}

/// Items that their owner keeps: a C struct of a pointer and a length.
#[repr(C)]
#[derive(Debug)]
pub struct Slice<'a, T = u8> {
    data: *const T,
    len: usize,
    owner: PhantomData<&'a [T]>,
}

// SAFETY: it stands for a `&[T]`.
unsafe impl<T: Sync> Send for Slice<'_, T> {}

impl<'a, T> Slice<'a, T> {
    fields!(data, len);

    /// The items, where NULL is only allowed if there are none.
    pub fn get(&self, name: &str) -> Result<&'a [T]> {
        // SAFETY: a `Slice` comes from a slice, or from a host that promises one for `'a`.
        unsafe { items(self.data, self.len, name) }
    }
}

impl<'a> Slice<'a> {
    /// The bytes as UTF-8.
    pub fn text(&self, name: &str) -> Result<&'a str> {
        str::from_utf8(self.get(name)?)
            .map_err(|error| Error::invalid(format!("`{name}` is not UTF-8: {error}")))
    }
}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), len: items.len(), owner: PhantomData }
    }
}

impl<T> Default for Slice<'_, T> {
    fn default() -> Self {
        Self { data: std::ptr::null(), len: 0, owner: PhantomData }
    }
}

/// Bytes that the host owns without a copy: a pointer, a length and their owner.
#[repr(C)]
#[derive(Debug)]
pub struct Value {
    data: *const u8,
    len: usize,
    owner: Owned<Bytes>,
}

// SAFETY: `data` only points into `owner`, which may move between threads.
unsafe impl Send for Value {}

impl Value {
    fields!(data, len, owner);
}

impl From<Bytes> for Value {
    fn from(bytes: Bytes) -> Self {
        Self { data: bytes.as_ptr(), len: bytes.len(), owner: Owned::new(bytes) }
    }
}

impl Default for Value {
    fn default() -> Self {
        Self { data: std::ptr::null(), len: 0, owner: Owned::null() }
    }
}

/// Items that the host owns: a pointer, a length, and the owner of the items and
/// of the `Source` that they point into.
///
/// Whichever thread drops the list drops both, so it moves only if both may:
///
/// ```
/// # use slatebridge_ffi::ptr::{List, Slice, Text, View};
/// fn send<T: Send>() {}
/// send::<List<(View, Slice<'static>, Text<'static>, u64), String>>();
/// ```
///
/// ```compile_fail,E0277
/// fn send<T: Send>() {}
/// send::<slatebridge_ffi::ptr::List<std::rc::Rc<u8>, String>>();
/// ```
///
/// ```compile_fail,E0277
/// fn send<T: Send>() {}
/// send::<slatebridge_ffi::ptr::List<u8, std::rc::Rc<u8>>>();
/// ```
#[repr(C)]
#[derive(Debug)]
pub struct List<T, Source> {
    items: *const T,
    len: usize,
    owner: Owned<(Vec<T>, Vec<Source>)>,
}

// SAFETY: `items` only points into `owner`, all of which may move between threads.
unsafe impl<T: Send, Source: Send> Send for List<T, Source> {}

impl<T, Source> List<T, Source> {
    fields!(items, len, owner);

    /// Makes an item of each source. An item may keep [`View`]s of its source.
    pub fn new(sources: Vec<Source>, item: impl FnMut(&Source) -> T) -> Self {
        let items: Vec<T> = sources.iter().map(item).collect();
        Self { items: items.as_ptr(), len: items.len(), owner: Owned::new((items, sources)) }
    }
}

impl<T, Source> Default for List<T, Source> {
    fn default() -> Self {
        Self { items: std::ptr::null(), len: 0, owner: Owned::null() }
    }
}

/// A [`Slice`] of bytes that only the host reads, for as long as a header says.
#[repr(C)]
#[derive(Debug)]
pub struct View {
    data: *const u8,
    len: usize,
}

// SAFETY: Rust never reads through the pointer.
unsafe impl Send for View {}

impl View {
    fields!(data, len);

    /// No bytes at all. The view of an empty slice is not NULL.
    pub const NULL: Self = Self { data: std::ptr::null(), len: 0 };
}

impl From<&[u8]> for View {
    fn from(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), len: bytes.len() }
    }
}
