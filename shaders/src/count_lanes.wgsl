// Simulates a GPU that runs 32 neighbouring threads in step. At each site in a pass, such a group
// issues as many instructions as its slowest thread needs. The instructions are estimates.

const SITES = 512u;
var<workgroup> longest: array<atomic<u32>, SITES * GROUP_SIZE / 32u>;

fn count_lanes(site: u32, instructions: u32) {
    let before = atomicMax(&longest[thread % GROUP_SIZE / 32u * SITES + site], instructions);
    atomicAdd(&tally.counts.needed, instructions);
    atomicAdd(&tally.counts.issued, instructions - min(before, instructions));
}
