#include "generator.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static tn_status seed_from_system(generator *random) {
    if (getentropy(&random->seed, sizeof random->seed) != 0)
        return fail(TN_FAILED, "cannot seed the generator: getentropy: %s", strerror(errno));
    return TN_OK;
}

tn_status generator_init(generator *random) {
    *random = (generator){.lock = PTHREAD_MUTEX_INITIALIZER};
    return seed_from_system(random);
}

void generator_take(generator *random, uint64_t blocks, uint64_t *seed, uint64_t *offset) {
    pthread_mutex_lock(&random->lock);
    *seed = random->seed;
    *offset = random->offset;
    random->offset += blocks;
    pthread_mutex_unlock(&random->lock);
}

void generator_set(generator *random, uint64_t seed, uint64_t offset) {
    pthread_mutex_lock(&random->lock);
    random->seed = seed;
    random->offset = offset;
    random->seeded_by_user = true;
    pthread_mutex_unlock(&random->lock);
}

/* getentropy has worked once in this process, so the status is ignored. */
void generator_reseed_unless_set(generator *random) {
    if (!random->seeded_by_user)
        seed_from_system(random);
}
