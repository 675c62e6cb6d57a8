/* A pool of POSIX threads for the entry NAME_parallel of Ingot's bundles. C99 or C++, with GCC or Clang; link -pthread.
 *
 *   struct ingot_pool pool;
 *   ingot_pool_start(&pool, NET_THREADS);
 *   net_parallel(weights, io, activations, ingot_pool_run, &pool);
 *   ingot_pool_stop(&pool);
 *
 * A pool serves any bundle, but one inference at a time, and must not move while it runs. */
#ifndef INGOT_POOL_H
#define INGOT_POOL_H

#include <pthread.h>
#include <sched.h>

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

#define INGOT_POOL_MOST_THREADS 64

/* How often an idle thread looks for work before it sleeps. This many take a few hundred microseconds. */
#ifndef INGOT_POOL_SPINS
#define INGOT_POOL_SPINS 16384
#endif

struct ingot_pool {
  /* Written only while no task is unclaimed or unfinished. */
  void (*task)(void* context, int index);
  void* context;
  /* Atomic. */
  int unclaimed;
  int unfinished;
  int sleepers;
  int stopping;

  pthread_mutex_t mutex;
  pthread_cond_t wake;
  int workers;
  pthread_t threads[INGOT_POOL_MOST_THREADS - 1];
};

static inline int ingot_pool_read(const int* word) { return __atomic_load_n(word, __ATOMIC_SEQ_CST); }

/* Now and then it yields, in case the thread that it waits for has no core of its own. */
static inline void ingot_pool_pause(unsigned spins) {
  if (spins % 512 == 511) sched_yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ __volatile__("isb");
#endif
}

static inline void ingot_pool_help(struct ingot_pool* pool) {
  int index;
  while ((index = ingot_pool_read(&pool->unclaimed)) > 0) {
    if (!__atomic_compare_exchange_n(&pool->unclaimed, &index, index - 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
      continue;
    }
    pool->task(pool->context, index);
    __atomic_sub_fetch(&pool->unfinished, 1, __ATOMIC_SEQ_CST);
  }
}

static inline int ingot_pool_is_idle(const struct ingot_pool* pool) {
  return ingot_pool_read(&pool->unclaimed) == 0 && !ingot_pool_read(&pool->stopping);
}

static inline void ingot_pool_wait(struct ingot_pool* pool) {
  unsigned spins;
  for (spins = 0; spins != INGOT_POOL_SPINS; ++spins) {
    if (!ingot_pool_is_idle(pool)) return;
    ingot_pool_pause(spins);
  }
  pthread_mutex_lock(&pool->mutex);
  __atomic_add_fetch(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
  while (ingot_pool_is_idle(pool)) pthread_cond_wait(&pool->wake, &pool->mutex);
  __atomic_sub_fetch(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
  pthread_mutex_unlock(&pool->mutex);
}

static inline void ingot_pool_wake(struct ingot_pool* pool) {
  if (ingot_pool_read(&pool->sleepers) == 0) return;
  pthread_mutex_lock(&pool->mutex);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->mutex);
}

static inline void* ingot_pool_work(void* argument) {
  struct ingot_pool* pool = (struct ingot_pool*)argument;
  while (!ingot_pool_read(&pool->stopping)) {
    ingot_pool_help(pool);
    ingot_pool_wait(pool);
  }
  return NULL;
}

/* `threads` counts the caller's own. Gives how many there are, which is fewer if the system refused some; the pool
 * works all the same. */
static inline int ingot_pool_start(struct ingot_pool* pool, int threads) {
  pool->unclaimed = pool->unfinished = pool->sleepers = pool->stopping = pool->workers = 0;
  pthread_mutex_init(&pool->mutex, NULL);
  pthread_cond_init(&pool->wake, NULL);
  while (pool->workers + 1 < threads && pool->workers + 1 < INGOT_POOL_MOST_THREADS &&
         pthread_create(&pool->threads[pool->workers], NULL, ingot_pool_work, pool) == 0) {
    ++pool->workers;
  }
  return pool->workers + 1;
}

/* The `parallel_for`. The caller always takes task 0, and so finds that task's data in its own cache. */
static inline void ingot_pool_run(void* argument, void (*task)(void* context, int index), void* context, int count) {
  struct ingot_pool* pool = (struct ingot_pool*)argument;
  unsigned spins;
  if (count <= 0) return;
  pool->task = task;
  pool->context = context;
  __atomic_store_n(&pool->unfinished, count - 1, __ATOMIC_RELAXED);
  __atomic_store_n(&pool->unclaimed, count - 1, __ATOMIC_SEQ_CST);
  ingot_pool_wake(pool);
  task(context, 0);
  ingot_pool_help(pool);
  for (spins = 0; ingot_pool_read(&pool->unfinished) > 0; ++spins) ingot_pool_pause(spins);
}

static inline void ingot_pool_stop(struct ingot_pool* pool) {
  __atomic_store_n(&pool->stopping, 1, __ATOMIC_SEQ_CST);
  ingot_pool_wake(pool);
  while (pool->workers > 0) pthread_join(pool->threads[--pool->workers], NULL);
  pthread_cond_destroy(&pool->wake);
  pthread_mutex_destroy(&pool->mutex);
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
