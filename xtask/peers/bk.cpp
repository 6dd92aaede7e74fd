// Times Boykov and Kolmogorov's max-flow library on one problem, from arrays in memory to the cut.
// The input and the output are described in xtask/src/bench/flow/file.rs and bench/runner.rs.

#include <maxflow/graph.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

using Solver = maxflow::Graph<int, int, int>;

static long read_status_bytes(const std::string& key) {
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);)
        if (line.rfind(key, 0) == 0) return 1024 * std::stol(line.substr(key.size()));
    return 0;
}

static Solver* create_solver(int nodes, int edges, const int32_t* source) {
    Solver* solver = new Solver(nodes, edges);
    solver->add_node(nodes);
    for (int node = 0; node < nodes; node++) solver->add_tweights(node, source[node], source[nodes + node]);
    return solver;
}

static Solver* build_graph(const int32_t* words) {
    const int nodes = words[0], edges = words[1];
    Solver* solver = create_solver(nodes, edges, words + 2);
    const int32_t *tail = words + 2 + 2L * nodes, *head = tail + edges;
    const int32_t *forward = head + edges, *backward = forward + edges;
    for (int e = 0; e < edges; e++)
        if (tail[e] != head[e]) solver->add_edge(tail[e], head[e], forward[e], backward[e]);
    return solver;
}

// Edges go in node by node, which keeps each node's arcs together in memory.
static Solver* build_grid(const int32_t* words) {
    const int depth = words[0], rows = words[1], columns = words[2], directions = words[3];
    const long nodes = 1L * depth * rows * columns;
    const int32_t *offsets = words + 4, *source = offsets + 3 * directions, *arcs = source + 2 * nodes;
    Solver* solver = create_solver(nodes, nodes * directions / 2, source);
    long node = 0;
    for (int z = 0; z < depth; z++)
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < columns; x++, node++)
                for (int k = 0; k < directions; k += 2) {
                    const int w = z + offsets[3 * k], v = y + offsets[3 * k + 1], u = x + offsets[3 * k + 2];
                    if (w < 0 || w >= depth || v < 0 || v >= rows || u < 0 || u >= columns) continue;
                    const long other = (1L * w * rows + v) * columns + u;
                    const int forward = arcs[k * nodes + node], backward = arcs[(k + 1) * nodes + other];
                    if (forward || backward) solver->add_edge(node, other, forward, backward);
                }
    return solver;
}

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    std::vector<int32_t> words(std::filesystem::file_size(argv[1]) / 4);
    std::ifstream(argv[1], std::ios::binary).read(reinterpret_cast<char*>(words.data()), 4 * words.size());
    const long before = read_status_bytes("RssAnon:");

    const auto start = std::chrono::steady_clock::now();
    Solver* solver = words[0] ? build_grid(&words[1]) : build_graph(&words[1]);
    const int flow = solver->maxflow();
    std::vector<char> on_sink_side(solver->get_node_num());
    for (size_t node = 0; node < on_sink_side.size(); node++)
        on_sink_side[node] = solver->what_segment(node) == Solver::SINK;
    asm volatile("" : : "r"(on_sink_side.data()) : "memory");
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    std::printf("{\"answer\": %d, \"seconds\": %.9f, \"peak_bytes\": %ld}\n", flow, seconds.count(),
                read_status_bytes("VmHWM:") - read_status_bytes("RssFile:") - before);
}
