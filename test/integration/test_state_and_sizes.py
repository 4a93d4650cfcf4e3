"""State, dynamic sizes, threads and weight files, through the commands and the C interface."""

import numpy as np
import pytest
from conftest import call, every_target
from models.pt2 import Pt2, Size


def run_c(qcompile, model, options, body, flags="-fsanitize=address,undefined"):
    """Runs `body` as a program's main, with the library's sources. CHECK ends it with its line."""
    qcompile(qcompile.save(model), "-t", "c", "-o", "out", *options)
    (qcompile.folder / "main.c").write_text(f"""
        #include "net.h"
        #include <errno.h>
        #include <stdio.h>
        #include <string.h>
        #define CHECK(condition) if (!(condition)) return fprintf(stderr, #condition), 1
        static char arena[NET_ARENA_BYTES + 1] NET_ARENA_ATTRIBUTES;
        {body}""")
    sources = sorted((qcompile.folder / "out").glob("*.c"))
    call("clang-22", "-Iout", "-pthread", *flags.split(), "main.c", *sources, cwd=qcompile.folder)
    call("./a.out", cwd=qcompile.folder)


def cache(in_place=False):
    """Writes its rows into a cache of four from a position on, and returns the cache's sum."""
    model = Pt2()
    length = model.size(3)
    rows, position = model.input((length, 2), name="rows"), model.input([1], "int64")
    buffer = model.constant([[1, 1], [2, 2], [3, 3], [4, 4]])
    indices = model.node(
        "aten.arange", model.tensor([length], "int64"), {"start": model.item(position)}
    )
    updated = model.op(
        "index_copy_" if in_place else "index_copy", buffer, dim=0, index=indices, source=rows
    )
    if not in_place:
        model.keep(buffer, updated)
    return model.returning(model.op("sum", updated, [2], dim=[0]))


@every_target
@pytest.mark.parametrize("in_place", [False, True])
def test_a_cache_lasts_between_runs_of_different_sizes(qcompile, target, in_place):
    inputs = [
        np.float32([[10, 20], [30, 40]]),
        np.int64([0]),
        np.float32([[[5, 6]], [[7, 8]]]),
        np.int64([[3], [0]]),
    ]
    found = qcompile.run(cache(in_place), *inputs, target=target)
    assert found.tolist() == [[47, 67], [48, 69], [45, 57]]


def test_an_error_touches_neither_state_nor_outputs(qcompile):
    run_c(
        qcompile,
        cache(),
        ["--self-test"],
        """
        int main(void) {
          static char state[NET_STATE_BYTES] NET_ARENA_ATTRIBUTES, before[NET_STATE_BYTES];
          float rows[6] = {0}, sums[2] = {7, 7};
          net_reset(state);
          memcpy(before, state, sizeof state);
          CHECK(net_run(arena, state, 2, rows, (int64_t[]){3}, sums) == NET_ERROR_INDEX);
          CHECK(net_run(arena, state, 1, rows, (int64_t[]){-1}, sums) == NET_ERROR_INDEX);
          CHECK(net_run(arena, state, 1, rows, (int64_t[]){1ll << 32}, sums) == NET_ERROR_INDEX);
          CHECK(net_run(arena, state, 0, rows, (int64_t[]){0}, sums) == NET_ERROR_SIZE);
          CHECK(net_run(arena, state, NET_SIZE_MAX + 1, rows, (int64_t[]){0}, sums) == NET_ERROR_SIZE);
          CHECK(sums[0] == 7 && memcmp(before, state, sizeof state) == 0);
          CHECK(net_run(arena, state, 1, rows, (int64_t[]){3}, sums) == 0 && sums[0] == 6);
          CHECK(net_self_test(arena, state, sums) == 0 && memcmp(before, state, sizeof state) == 0);
        }""",
    )


@every_target
def test_states_that_take_each_other_s_values(qcompile, target):
    model = Pt2()
    x, first, second = model.input([1]), model.constant([1]), model.constant([2])
    model.keep(first, second)
    model.keep(second, model.op("add", first, other=x))
    found = qcompile.run(model.returning(first), np.float32([[10], [20], [0], [0]]), target=target)
    assert found.ravel().tolist() == [1, 2, 11, 22]


@every_target
def test_an_inner_axis_is_dense_at_every_size(qcompile, target):
    model = Pt2()
    x = model.input((2, model.size(5), 3))
    shares = model.op("softmax", x, dim=1)
    model.returning(model.op("permute", shares, (3, 2, x.shape[1]), dims=[2, 0, 1]))
    values = np.random.default_rng(0).normal(size=(2, 3, 3)).astype(np.float32)
    expected = np.exp(values) / np.exp(values).sum(1, keepdims=True)
    np.testing.assert_allclose(
        qcompile.run(model, values, target=target), expected.transpose(2, 0, 1), 1e-5
    )


def sized(bound=8, other=2):
    model = Pt2()
    x = model.input((model.size(bound), other if other == 2 else model.size(other, "s1")), name="x")
    return model, x


def test_shape_fixes_or_bounds_a_size(qcompile):
    model, x = sized(None, 6)
    model.returning(model.op("relu", x))
    assert 'axis 0 of "x" is dynamic with no bound' in qcompile.error(qcompile.save(model))
    assert "both dynamic" in qcompile.error("net.pt2", "--shape=x=1..9,1..6")
    report = qcompile.inspect(model, "--shape=x=2..9,4")
    assert (report["size"], report["outputs"][0]["shape"]) == ({"min": 2, "max": 9}, [9, 4])
    assert qcompile.inspect(model, "--shape=x=3,4")["size"] is None
    for shape, message in [
        ("x=3,7", "it can be 1..6"),
        ("x=3", "it has 2"),
        ("y=3", "the inputs are x"),
        ("x=0,1", "takes an input's name"),
        ("x=4..2,1", "takes an input's name"),
    ]:
        assert message in qcompile.error("net.pt2", "--shape=x=3,4", "--shape=" + shape, status=2)


@pytest.mark.parametrize(
    "build",
    [
        lambda m, x: m.op("reshape", x, (2, x.shape[0])),
        lambda m, x: m.op(
            "slice", x, (Size(7, f"Add({x.shape[0].expression}, Integer(-1))"), 2), start=1
        ),
        lambda m, x: m.node("aten.cat", m.tensor((x.shape[0].times(2), 2)), {"tensors": [x, x]}),
        lambda m, x: m.op("layer_norm", x, normalized_shape=[8, 2]),
    ],
    ids=["reshape", "slice", "cat", "norm"],
)
def test_what_would_mix_in_unused_room_is_refused(qcompile, build):
    model, x = sized()
    assert "fix the size with --shape" in qcompile.error(
        qcompile.save(model.returning(build(model, x)))
    )


def test_data_past_the_bound_is_refused(qcompile):
    model, x = sized()
    inputs = qcompile.input_options([np.zeros((9, 2), np.float32)])
    assert "has size 9" in qcompile.error(
        "run", qcompile.save(model.returning(model.op("relu", x))), *inputs
    )


def wide_layer():
    model = Pt2()
    weights = model.constant(np.random.default_rng(0).normal(size=(192, 128)))
    return model.returning(model.op("linear", model.input((40, 128)), (40, 192), weight=weights))


def test_any_parallel_for_gives_the_same_bytes(qcompile):
    run_c(
        qcompile,
        wide_layer(),
        ["--threads=3"],
        """
        static void backwards(void *calls, net_task *task, void *data, int count) {
          for (*(int *)calls += count; count > 0; --count)
            task(data, count - 1);
        }
        int main(void) {
          static float input[40 * 128], alone[40 * 192], found[40 * 192];
          for (int i = 0; i < 40 * 128; ++i)
            input[i] = (float)(i % 37);
          int calls = 0;
          CHECK(net_run(arena, input, alone) == 0);
          CHECK(net_run_parallel(backwards, &calls, arena, input, found) == 0 && calls == 3);
          for (int threads = 1; threads <= 4; ++threads) {
            CHECK(memcmp(alone, found, sizeof found) == 0);
            memset(found, 0, sizeof found);
            void *pool = net_start_pool(threads);
            for (int run = 0; run < 3; ++run)
              CHECK(pool && net_run_parallel(net_pool_for, pool, arena, input, found) == 0);
            net_stop_pool(pool);
          }
          CHECK(memcmp(alone, found, sizeof found) == 0);
        }""",
    )


def test_a_weights_file_is_mapped_and_checked(qcompile):
    run_c(
        qcompile,
        wide_layer(),
        ["--weights-file", "--self-test"],
        """
        static int is_refused(const char *bytes, size_t count) {
          FILE *file = fopen("other.bin", "wb");
          fwrite(bytes, 1, count, file);
          fclose(file);
          return !net_map_weights("other.bin") && errno == EINVAL;
        }
        int main(void) {
          static float output[40 * 192];
          static char copy[NET_WEIGHTS_BYTES];
          const char *weights = net_map_weights("out/net_weights.bin");
          CHECK(weights && net_self_test(arena, weights, output) == 0);
          CHECK(!net_map_weights("missing.bin") && errno == ENOENT);
          memcpy(copy, weights, sizeof copy);
          CHECK(!is_refused(copy, sizeof copy) && is_refused(copy, sizeof copy - 4));
          memcpy(copy, weights + 4, 4);
          memcpy(copy + 4, weights, 4);
          CHECK(is_refused(copy, sizeof copy));
          net_unmap_weights(weights);
        }""",
    )
    assert qcompile.inspect(wide_layer(), "--weights-file")["flash_bytes"] < 192 * 128


def test_large_constants_survive_a_dump(qcompile):
    model, x = qcompile.save(wide_layer()), np.ones((40, 128), np.float32)
    dump = qcompile.folder / "dump.mlir"
    dump.write_text(qcompile(model, "--stop-after=fold").stdout)
    np.testing.assert_array_equal(qcompile.run(dump, x), qcompile.run(model, x))


@every_target
def test_an_output_that_is_returned_twice(qcompile, target):
    model = Pt2()
    doubled = model.op("mul", model.input((2, model.size(5), 3)), other=2.0)
    x = np.arange(12, dtype="float32").reshape(2, 2, 3)
    found = qcompile.run(model.returning(doubled, doubled), x, target=target)
    np.testing.assert_array_equal(found, [2 * x, 2 * x])


def test_sizes_that_the_export_excludes(qcompile):
    model = Pt2()
    model.returning(model.op("relu", model.input((model.size(8),), name="args_0")))
    model.guards = ["3*torch.sym_max(1, L['args'][0].size()[0] // 2) > 9 - 4"]
    assert qcompile.inspect(model)["size"]["min"] == 4
    model.guards = ["(L['args'][0].size()[0] % 2) == 0"]
    assert "holds only if (L['args']" in qcompile.error(qcompile.save(model))
    assert "holds only if" in qcompile.error(qcompile.save(model), "--shape=args_0=3")
    qcompile("inspect", qcompile.save(model), "--shape=args_0=6")


def test_bench_restarts_a_model_that_counts_its_position(qcompile):
    model = Pt2()
    position = model.constant([0], "int64")
    model.keep(position, model.op("add", position, gives="int64", other=1))
    row = model.op("index_select", model.input([3, 2]), [1, 2], dim=0, index=position)
    assert "per inference" in qcompile("bench", qcompile.save(model.returning(row))).stdout
