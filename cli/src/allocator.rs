/// glibc gives each thread a heap of its own, and each heap grows to the most that it ever held. Bands
/// pass from thread to thread, so memory would creep up through a long render. Threads keep their caches
/// of small blocks, and large ones are taken too seldom to queue for one heap.
pub fn use_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes plain integers.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
