/* A pool of POSIX threads for the entry NAME_parallel of Ingot's bundles. C99 or C++, with GCC or Clang; link -pthread.
 * On Windows it uses that system's own threads instead, with any compiler.
 *
 *   struct ingot_pool pool;
 *   ingot_pool_start(&pool, NET_THREADS);
 *   net_parallel(weights, io, activations, ingot_pool_run, &pool);
 *   ingot_pool_stop(&pool);
 *
 * A pool serves any bundle, but one inference at a time, and must not move while it runs. */
#ifndef INGOT_POOL_H
#define INGOT_POOL_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

/* What the pool asks of the system. All its atomic operations are sequentially consistent. */
#ifdef _WIN32
#include <windows.h>
typedef LONG ingot_pool_word;
typedef SRWLOCK ingot_pool_mutex;
typedef CONDITION_VARIABLE ingot_pool_condition;
typedef HANDLE ingot_pool_thread;
#define INGOT_POOL_WORKER DWORD WINAPI
#define INGOT_POOL_READ(word) InterlockedCompareExchange(word, 0, 0)
#define INGOT_POOL_WRITE(word, value) InterlockedExchange(word, value)
#define INGOT_POOL_ADD(word, value) InterlockedExchangeAdd(word, value)
#define INGOT_POOL_REPLACE(word, old, value) (InterlockedCompareExchange(word, value, old) == (old))
#define INGOT_POOL_YIELD() SwitchToThread()
#define INGOT_POOL_RELAX() YieldProcessor()
#define INGOT_POOL_OPEN(mutex, condition) (InitializeSRWLock(mutex), InitializeConditionVariable(condition))
#define INGOT_POOL_CLOSE(mutex, condition) ((void)0)
#define INGOT_POOL_LOCK(mutex) AcquireSRWLockExclusive(mutex)
#define INGOT_POOL_UNLOCK(mutex) ReleaseSRWLockExclusive(mutex)
#define INGOT_POOL_SLEEP(condition, mutex) SleepConditionVariableSRW(condition, mutex, INFINITE, 0)
#define INGOT_POOL_WAKE(condition) WakeAllConditionVariable(condition)
#define INGOT_POOL_SPAWN(thread, work, pool) ((*(thread) = CreateThread(NULL, 0, work, pool, 0, NULL)) != NULL)
#define INGOT_POOL_JOIN(thread) (WaitForSingleObject(thread, INFINITE), CloseHandle(thread))
#else
#include <pthread.h>
#include <sched.h>
typedef int ingot_pool_word;
typedef pthread_mutex_t ingot_pool_mutex;
typedef pthread_cond_t ingot_pool_condition;
typedef pthread_t ingot_pool_thread;
#define INGOT_POOL_WORKER void*
#define INGOT_POOL_READ(word) __atomic_load_n(word, __ATOMIC_SEQ_CST)
#define INGOT_POOL_WRITE(word, value) __atomic_store_n(word, value, __ATOMIC_SEQ_CST)
#define INGOT_POOL_ADD(word, value) __atomic_add_fetch(word, value, __ATOMIC_SEQ_CST)
#define INGOT_POOL_REPLACE(word, old, value) __sync_bool_compare_and_swap(word, old, value)
#define INGOT_POOL_YIELD() sched_yield()
#if defined(__x86_64__) || defined(__i386__)
#define INGOT_POOL_RELAX() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define INGOT_POOL_RELAX() __asm__ __volatile__("isb")
#else
#define INGOT_POOL_RELAX() ((void)0)
#endif
#define INGOT_POOL_OPEN(mutex, condition) (pthread_mutex_init(mutex, NULL), pthread_cond_init(condition, NULL))
#define INGOT_POOL_CLOSE(mutex, condition) (pthread_cond_destroy(condition), pthread_mutex_destroy(mutex))
#define INGOT_POOL_LOCK(mutex) pthread_mutex_lock(mutex)
#define INGOT_POOL_UNLOCK(mutex) pthread_mutex_unlock(mutex)
#define INGOT_POOL_SLEEP(condition, mutex) pthread_cond_wait(condition, mutex)
#define INGOT_POOL_WAKE(condition) pthread_cond_broadcast(condition)
#define INGOT_POOL_SPAWN(thread, work, pool) (pthread_create(thread, NULL, work, pool) == 0)
#define INGOT_POOL_JOIN(thread) pthread_join(thread, NULL)
#endif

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
  ingot_pool_word unclaimed;
  ingot_pool_word unfinished;
  ingot_pool_word sleepers;
  ingot_pool_word stopping;

  ingot_pool_mutex mutex;
  ingot_pool_condition wake;
  int workers;
  ingot_pool_thread threads[INGOT_POOL_MOST_THREADS - 1];
};

/* Now and then it yields, in case the thread that it waits for has no core of its own. */
static inline void ingot_pool_pause(unsigned spins) {
  if (spins % 512 == 511) INGOT_POOL_YIELD();
  INGOT_POOL_RELAX();
}

static inline void ingot_pool_help(struct ingot_pool* pool) {
  int index;
  while ((index = INGOT_POOL_READ(&pool->unclaimed)) > 0) {
    if (!INGOT_POOL_REPLACE(&pool->unclaimed, index, index - 1)) continue;
    pool->task(pool->context, index);
    INGOT_POOL_ADD(&pool->unfinished, -1);
  }
}

static inline int ingot_pool_is_idle(struct ingot_pool* pool) {
  return INGOT_POOL_READ(&pool->unclaimed) == 0 && !INGOT_POOL_READ(&pool->stopping);
}

static inline void ingot_pool_wait(struct ingot_pool* pool) {
  unsigned spins;
  for (spins = 0; spins != INGOT_POOL_SPINS; ++spins) {
    if (!ingot_pool_is_idle(pool)) return;
    ingot_pool_pause(spins);
  }
  INGOT_POOL_LOCK(&pool->mutex);
  INGOT_POOL_ADD(&pool->sleepers, 1);
  while (ingot_pool_is_idle(pool)) INGOT_POOL_SLEEP(&pool->wake, &pool->mutex);
  INGOT_POOL_ADD(&pool->sleepers, -1);
  INGOT_POOL_UNLOCK(&pool->mutex);
}

static inline void ingot_pool_wake(struct ingot_pool* pool) {
  if (INGOT_POOL_READ(&pool->sleepers) == 0) return;
  INGOT_POOL_LOCK(&pool->mutex);
  INGOT_POOL_WAKE(&pool->wake);
  INGOT_POOL_UNLOCK(&pool->mutex);
}

static inline INGOT_POOL_WORKER ingot_pool_work(void* argument) {
  struct ingot_pool* pool = (struct ingot_pool*)argument;
  while (!INGOT_POOL_READ(&pool->stopping)) {
    ingot_pool_help(pool);
    ingot_pool_wait(pool);
  }
  return 0;
}

/* `threads` counts the caller's own. Gives how many there are, which is fewer if the system refused some; the pool
 * works all the same. */
static inline int ingot_pool_start(struct ingot_pool* pool, int threads) {
  pool->unclaimed = pool->unfinished = pool->sleepers = pool->stopping = pool->workers = 0;
  INGOT_POOL_OPEN(&pool->mutex, &pool->wake);
  while (pool->workers + 1 < threads && pool->workers + 1 < INGOT_POOL_MOST_THREADS &&
         INGOT_POOL_SPAWN(&pool->threads[pool->workers], ingot_pool_work, pool)) {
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
  INGOT_POOL_WRITE(&pool->unfinished, count - 1);
  INGOT_POOL_WRITE(&pool->unclaimed, count - 1);
  ingot_pool_wake(pool);
  task(context, 0);
  ingot_pool_help(pool);
  for (spins = 0; INGOT_POOL_READ(&pool->unfinished) > 0; ++spins) ingot_pool_pause(spins);
}

static inline void ingot_pool_stop(struct ingot_pool* pool) {
  INGOT_POOL_WRITE(&pool->stopping, 1);
  ingot_pool_wake(pool);
  for (; pool->workers > 0; --pool->workers) INGOT_POOL_JOIN(pool->threads[pool->workers - 1]);
  INGOT_POOL_CLOSE(&pool->mutex, &pool->wake);
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
