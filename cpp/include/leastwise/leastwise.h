/* The C interface, for C99 and for any language that can call it.
 *
 * A call that can fail returns a status, and writes the cause to `error` unless that is null. It
 * then leaves its handles as they were, and sets any new handle to null. No pointer to the caller's
 * data is kept. Threads may share any handle, except options that are being changed.
 */
#ifndef LEASTWISE_LEASTWISE_H
#define LEASTWISE_LEASTWISE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size) */
#include <stddef.h>

#ifdef __GNUC__
#define LEASTWISE_API __attribute__((visibility("default")))
#else
#define LEASTWISE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int leastwise_status;
enum {
  LEASTWISE_OK = 0,
  LEASTWISE_BAD_INPUT = 1,       /* the data or an argument is unusable */
  LEASTWISE_DEPENDENT_TERMS = 2, /* the data cannot tell some terms apart */
  LEASTWISE_NO_CONVERGENCE = 3,
  LEASTWISE_BAD_BYTES = 4, /* damaged, of another kind, or from a later release */
  LEASTWISE_NO_MEMORY = 5,
  LEASTWISE_FAILURE = 6 /* anything else, such as a thread that could not start */
};

typedef struct leastwise_error {
  char message[512]; /* UTF-8, and empty after a success */
} leastwise_error;

typedef struct leastwise_model leastwise_model;
typedef struct leastwise_options leastwise_options;
typedef struct leastwise_fit leastwise_fit;
typedef struct leastwise_accumulator leastwise_accumulator;

/* Frees a handle of any kind. Null is ignored. */
LEASTWISE_API void leastwise_free(void* handle);

LEASTWISE_API const char* leastwise_version(void);

/* Rows of data. A member that is not needed may be zero. */
typedef struct leastwise_rows {
  size_t count;
  const double* x;
  const double* y;       /* not read in points to predict */
  const double* weights; /* relative, for the squared residuals */
  const double* sigma;   /* known standard deviations of y, in place of weights */
  size_t inputs;         /* how many values of x a row has; zero means one */
  int is_column_major; /* whether x lies input after input, as in Fortran, and not row after row */
} leastwise_rows;

/* Models. */

LEASTWISE_API leastwise_status leastwise_polynomial(int degree, int has_intercept,
                                                    leastwise_model** model,
                                                    leastwise_error* error);
/* Sines and cosines, without a constant. */
LEASTWISE_API leastwise_status leastwise_fourier(double period, int harmonics,
                                                 leastwise_model** model, leastwise_error* error);
/* B-splines on increasing breakpoints, ends included. */
LEASTWISE_API leastwise_status leastwise_spline(const double* knots, size_t count, int degree,
                                                leastwise_model** model, leastwise_error* error);
/* A smoothing spline. Without knots, it has one at each distinct x. Without `lam`, its strength is
 * chosen from the data. */
LEASTWISE_API leastwise_status leastwise_smooth(const double* knots, size_t count,
                                                const double* lam, leastwise_model** model,
                                                leastwise_error* error);
/* The terms of both, with one constant. */
LEASTWISE_API leastwise_status leastwise_model_sum(const leastwise_model* first,
                                                   const leastwise_model* second,
                                                   leastwise_model** model, leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_model_product(const leastwise_model* first,
                                                       const leastwise_model* second,
                                                       leastwise_model** model,
                                                       leastwise_error* error);
/* The same terms, of the inputs at these positions, which count from zero. */
LEASTWISE_API leastwise_status leastwise_model_of_inputs(const leastwise_model* terms,
                                                         const size_t* inputs, size_t count,
                                                         leastwise_model** model,
                                                         leastwise_error* error);

/* Options. Null stands for the defaults wherever a call takes them. */

enum {
  LEASTWISE_THREADS = 1,      /* the most to use: 1 by default, and 0 for every processor */
  LEASTWISE_OMIT_MISSING = 2, /* 1 leaves out the rows with NaN, which are otherwise an error */
  LEASTWISE_RIDGE = 3,        /* its strength */
  LEASTWISE_CHOOSE_RIDGE = 4, /* 1 chooses the strength by leave-one-out */
  LEASTWISE_ROBUST = 5,       /* 0, LEASTWISE_BISQUARE or LEASTWISE_HUBER */
  LEASTWISE_COV_TYPE = 6,     /* 0, or one of LEASTWISE_HC0 to LEASTWISE_HAC */
  LEASTWISE_LAGS = 7          /* for LEASTWISE_HAC */
};
enum { LEASTWISE_BISQUARE = 1, LEASTWISE_HUBER = 2 };
enum { LEASTWISE_HC0 = 1, LEASTWISE_HC1, LEASTWISE_HC2, LEASTWISE_HC3, LEASTWISE_HAC };

LEASTWISE_API leastwise_status leastwise_options_new(leastwise_options** options,
                                                     leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_options_set(leastwise_options* options, int option,
                                                     double value, leastwise_error* error);

/* Fits, which never change. `room` is how many values or bytes an output can hold. */

LEASTWISE_API leastwise_status leastwise_fit_rows(const leastwise_rows* rows,
                                                  const leastwise_model* model,
                                                  const leastwise_options* options,
                                                  leastwise_fit** fit, leastwise_error* error);

enum {
  LEASTWISE_TERMS = 1,
  LEASTWISE_INPUTS = 2,
  LEASTWISE_ROWS = 3, /* that were fitted */
  LEASTWISE_RSS = 4,
  LEASTWISE_RESIDUAL_SD = 5,
  LEASTWISE_NOISE_SD = 6, /* of a new row of unit weight */
  LEASTWISE_R2 = 7,
  LEASTWISE_EDF = 8,
  LEASTWISE_CHI2 = 9, /* NaN without sigma, as is the next */
  LEASTWISE_CHI2_P = 10,
  LEASTWISE_DIGITS = 11 /* that are surely correct; doubt a fit with fewer than six */
};
LEASTWISE_API leastwise_status leastwise_fit_figure(const leastwise_fit* fit, int figure,
                                                    double* value, leastwise_error* error);

LEASTWISE_API leastwise_status leastwise_fit_coef(const leastwise_fit* fit, double* coef,
                                                  size_t room, leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_fit_stderr(const leastwise_fit* fit, double* errors,
                                                    size_t room, leastwise_error* error);
/* Terms by terms. */
LEASTWISE_API leastwise_status leastwise_fit_cov(const leastwise_fit* fit, double* cov, size_t room,
                                                 leastwise_error* error);
/* The half-width, in standard errors, of an interval at a level between 0 and 1. */
LEASTWISE_API leastwise_status leastwise_fit_critical_value(const leastwise_fit* fit, double level,
                                                            double* value, leastwise_error* error);

/* One value for each point. `leverage` may be null. It gets zero, unless some point is so far from
 * the data that the curve is doubtful there. */
LEASTWISE_API leastwise_status leastwise_fit_predict(const leastwise_fit* fit,
                                                     const leastwise_rows* points,
                                                     const leastwise_options* options,
                                                     double* values, size_t room, double* leverage,
                                                     leastwise_error* error);
/* The standard error of the curve at each point. */
LEASTWISE_API leastwise_status leastwise_fit_stderr_at(const leastwise_fit* fit,
                                                       const leastwise_rows* points,
                                                       const leastwise_options* options,
                                                       double* errors, size_t room,
                                                       leastwise_error* error);

/* Streams, whose memory does not grow with the rows. */

LEASTWISE_API leastwise_status leastwise_accumulator_new(const leastwise_model* model,
                                                         const leastwise_options* options,
                                                         leastwise_accumulator** accumulator,
                                                         leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_accumulator_update(leastwise_accumulator* accumulator,
                                                            const leastwise_rows* rows,
                                                            leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_accumulator_merge(leastwise_accumulator* accumulator,
                                                           const leastwise_accumulator* other,
                                                           leastwise_error* error);
/* Without options, it takes those with which the accumulator was made. */
LEASTWISE_API leastwise_status leastwise_accumulator_fit(const leastwise_accumulator* accumulator,
                                                         const leastwise_options* options,
                                                         leastwise_fit** fit,
                                                         leastwise_error* error);

/* Saved bytes, which Python and C++ open too. Saving sets `size` to how many there are, even if
 * they do not fit. With null for `bytes` and no room, that is all it does. */

LEASTWISE_API leastwise_status leastwise_fit_save(const leastwise_fit* fit, void* bytes,
                                                  size_t room, size_t* size,
                                                  leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_fit_open(const void* bytes, size_t size,
                                                  leastwise_fit** fit, leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_accumulator_save(const leastwise_accumulator* accumulator,
                                                          void* bytes, size_t room, size_t* size,
                                                          leastwise_error* error);
LEASTWISE_API leastwise_status leastwise_accumulator_open(const void* bytes, size_t size,
                                                          leastwise_accumulator** accumulator,
                                                          leastwise_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
