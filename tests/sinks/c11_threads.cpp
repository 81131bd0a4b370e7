// librdkafka uses C11 threads, which glibc implements behind ThreadSanitizer's back: a thread made that way crashes it.
// Linked into a program, these definitions send the library through the POSIX calls that the sanitizer sees.

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <memory>

namespace {

int outcome(int error) {
  switch (error) {
    case 0: return thrd_success;
    case ETIMEDOUT: return thrd_timedout;
    default: return thrd_error;
  }
}

// glibc gives each pair of types one layout.
pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

struct Start {
  thrd_start_t function;
  void* argument;
};

void* run(void* handed_over) {
  const std::unique_ptr<Start> start(static_cast<Start*>(handed_over));
  return new int(start->function(start->argument));
}

}  // namespace

extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return outcome(pthread_create(thread, nullptr, run, new Start{function, argument}));
}

int thrd_join(thrd_t thread, int* result) {
  void* returned = nullptr;
  const int error = pthread_join(thread, &returned);
  const std::unique_ptr<int> status(static_cast<int*>(returned));
  if (status && result != nullptr) *result = *status;
  return outcome(error);
}

int mtx_lock(mtx_t* mutex) { return outcome(pthread_mutex_lock(posix(mutex))); }
int mtx_unlock(mtx_t* mutex) { return outcome(pthread_mutex_unlock(posix(mutex))); }
void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(posix(mutex)); }

int cnd_wait(cnd_t* condition, mtx_t* mutex) { return outcome(pthread_cond_wait(posix(condition), posix(mutex))); }
int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return outcome(pthread_cond_timedwait(posix(condition), posix(mutex), deadline));
}

/// The library is not instrumented, so the sanitizer sees only some of what orders its own accesses.
const char* __tsan_default_suppressions() {  // NOLINT(readability-identifier-naming)
  return "race:librdkafka.so\ndeadlock:librdkafka.so\nmutex:librdkafka.so\n";
}
}
