#include <stdio.h>
#include <tenon/tenon.h>

int main(void) {
    float values[] = {-1, 3, 9};
    tn_tensor x = tn_tensor_of(values, TN_F32, 1, (int64_t[]){3});
    tn_context *context;
    if (tn_context_create(NULL, &context) || tn_clip(context, &x, tn_f64(0), tn_f64(6), &x, NULL)) {
        fprintf(stderr, "%s\n", tn_last_error());
        return 1;
    }
    printf("%g %g %g\n", values[0], values[1], values[2]);
    tn_context_destroy(context);
}
