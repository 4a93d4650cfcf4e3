/* A small pool of POSIX threads, for a caller with no parallel-for of its own. Layers follow each
 * other within microseconds, so a thread spins for a while before it sleeps. */

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { SPINS_BEFORE_YIELDING = 1 << 10, SPINS_BEFORE_SLEEPING = 1 << 12, CACHE_LINES = 128 };

#define LOAD(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)

struct worker {
  struct pool *pool;
  pthread_t thread;
  /* The last round that it finished. */
  unsigned round;
  char apart[CACHE_LINES];
};

struct pool {
  /* The current round's job. A null task stops the workers. */
  net_task *task;
  void *data;
  int count;
  int threads;
  unsigned round;
  char apart[CACHE_LINES];
  int sleepers;
  pthread_mutex_t mutex;
  pthread_cond_t wake;
  char also_apart[CACHE_LINES];
  /* The first stands for the calling thread. */
  struct worker workers[];
};

static void relax(unsigned spins) {
  if (spins >= SPINS_BEFORE_YIELDING)
    sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

/* A thread gets the same share of each layer, and so finds its inputs in its own cache. */
static void do_share(const struct pool *pool, int thread) {
  for (int i = thread; i < pool->count; i += pool->threads)
    pool->task(pool->data, i);
}

static void await_round_after(struct pool *pool, unsigned round) {
  for (unsigned spins = 0; spins < SPINS_BEFORE_SLEEPING; relax(spins++))
    if (LOAD(&pool->round) != round)
      return;
  pthread_mutex_lock(&pool->mutex);
  STORE(&pool->sleepers, pool->sleepers + 1);
  while (LOAD(&pool->round) == round)
    pthread_cond_wait(&pool->wake, &pool->mutex);
  STORE(&pool->sleepers, pool->sleepers - 1);
  pthread_mutex_unlock(&pool->mutex);
}

static void *work(void *argument) {
  struct worker *self = (struct worker *)argument;
  struct pool *pool = self->pool;
  for (unsigned round = 0;;) {
    await_round_after(pool, round++);
    if (!pool->task)
      return NULL;
    do_share(pool, (int)(self - pool->workers));
    __atomic_store_n(&self->round, round, __ATOMIC_RELEASE);
  }
}

static unsigned start_round(struct pool *pool, net_task *task, void *data, int count) {
  pool->task = task;
  pool->data = data;
  pool->count = count;
  const unsigned round = __atomic_add_fetch(&pool->round, 1, __ATOMIC_SEQ_CST);
  if (LOAD(&pool->sleepers) > 0) {
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
  }
  return round;
}

void net_pool_for(void *context, net_task *task, void *data, int count) {
  struct pool *pool = (struct pool *)context;
  const unsigned round = start_round(pool, task, data, count);
  do_share(pool, 0);
  for (int i = 1; i < pool->threads; ++i)
    for (unsigned spins = 0; LOAD(&pool->workers[i].round) != round;)
      relax(spins++);
}

void net_stop_pool(void *context) {
  struct pool *pool = (struct pool *)context;
  if (!pool)
    return;
  start_round(pool, NULL, NULL, 0);
  for (int i = 1; i < pool->threads; ++i)
    pthread_join(pool->workers[i].thread, NULL);
  pthread_cond_destroy(&pool->wake);
  pthread_mutex_destroy(&pool->mutex);
  free(pool);
}

void *net_start_pool(int threads) {
  threads = threads < 1 ? 1 : threads > NET_THREADS ? NET_THREADS : threads;
  struct pool *pool =
      (struct pool *)calloc(1, sizeof *pool + (size_t)threads * sizeof(struct worker));
  if (!pool || pthread_mutex_init(&pool->mutex, NULL) != 0) {
    free(pool);
    return NULL;
  }
  if (pthread_cond_init(&pool->wake, NULL) != 0) {
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
    return NULL;
  }
  for (pool->threads = 1; pool->threads < threads; ++pool->threads) {
    struct worker *worker = &pool->workers[pool->threads];
    worker->pool = pool;
    if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
      net_stop_pool(pool);
      return NULL;
    }
  }
  return pool;
}
