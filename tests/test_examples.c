/* The example jobs, on each backend. The Python tests compare log_mel with librosa. */
#include <unistd.h>

#include "support.h"

/* Runs a command with $B as each list in turn. With `same`, it must print the same each time. */
static void on_each_list(const char *command, const char *expected, bool same) {
    const char *const lists[] = {"cpu_ref", "cpu_simd,cpu_ref", "host", "cpu_onednn,cpu_simd,cpu_ref"};
    write_text("host.ini",
               text("[backend.host]\nlibrary = %s/tests/cuda_host.so\ndevice = cuda\npriority = 99\n",
                    build_folder()));
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(lists) - (tn_backend_load(context, "cpu_onednn", NULL) != TN_OK); i++) {
        assert_command(0, expected, "export TENON_CONFIG=host.ini B=%s; \"$BUILT\"/examples/%s", lists[i],
                       command);
        first = first ? first : text("%s", output);
        if (same)
            assert_string_equal(output, first);
    }
}

TEST(the_int8_network_has_the_same_bits_everywhere) {
    on_each_list("int8_network $B", "checksum ", true);
}

TEST(roots_are_found) {
    on_each_list("roots $B 40000", "40000 polynomials", false);
    assert_command(0, "1000000 polynomials", "\"$BUILT\"/examples/roots");
}

TEST(the_asian_call_is_within_three_standard_errors) {
    on_each_list("asian_option $B 100000", "closed form 5.34256", true);
    assert_command(1, "the count is 'many'", "\"$BUILT\"/examples/asian_option cpu_ref many");
}

static void write_tone(const char *path, uint32_t rate) {
    struct {
        uint32_t header[11];
        int16_t samples[8000];
    } wav = {{0x46464952, sizeof wav - 8, 0x45564157, 0x20746d66, 16, 0x10001, rate, 2 * rate, 0x100002,
              0x61746164, sizeof wav.samples}};
    for (int i = 0; i < 8000; i++)
        wav.samples[i] = (int16_t)(9000 * sin(i * 0.3));
    write_file(path, &wav, sizeof wav);
}

TEST(log_mel_writes_both_files_and_refuses_other_rates) {
    if (access(text("%s/examples/log_mel", build_folder()), F_OK) != 0)
        skip();
    write_tone("tone.wav", 16000);
    write_tone("fast.wav", 44100);
    on_each_list(
        "log_mel tone.wav mel.npy mel.png $B && tenon run clip mel.npy | head -1 && head -c 4 mel.png",
        "y: f32 [80, 50]\n\x89PNG", true);
    /* A program that writes to a pipe cannot go back to put the length in the header. */
    assert_command(0, "50 frames",
                   "{ head -c 40 tone.wav; printf '\\377\\377\\377\\177'; tail -c +45 tone.wav; } | "
                   "\"$BUILT\"/examples/log_mel /dev/stdin piped.npy piped.png && "
                   "\"$BUILT\"/examples/log_mel tone.wav mel.npy mel.png && cmp piped.npy mel.npy");
    assert_command(1, "Usage", "\"$BUILT\"/examples/log_mel tone.wav fast.wav mel.png");
    assert_command(1, "sampled at 44100 Hz", "\"$BUILT\"/examples/log_mel fast.wav mel.npy mel.png");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_int8_network_has_the_same_bits_everywhere),
                                       CASE(roots_are_found),
                                       CASE(the_asian_call_is_within_three_standard_errors),
                                       CASE(log_mel_writes_both_files_and_refuses_other_rates)};
    return run_once("examples", tests, COUNT_OF(tests));
}
