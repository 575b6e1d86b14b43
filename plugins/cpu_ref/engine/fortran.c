/* LAPACK needs one function of gfortran's library, to join two letters. With that function here, the backend
 * depends on the C library alone, as a Python wheel must. */
#include <stddef.h>
#include <string.h>

void _gfortran_concat_string(size_t size, char *joined, size_t first_size, const char *first,
                             size_t second_size, const char *second);

/* A Fortran string is cut, or filled up with spaces, to its size. */
void _gfortran_concat_string(size_t size, char *joined, size_t first_size, const char *first,
                             size_t second_size, const char *second) {
    memset(joined, ' ', size);
    for (size_t i = 0; i < size && i < first_size + second_size; i++)
        joined[i] = *(i < first_size ? &first[i] : &second[i - first_size]);
}
