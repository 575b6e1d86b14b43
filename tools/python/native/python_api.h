/* Python's stable ABI. Py_RETURN_NONE and its kin are never used: Python 3.12's headers make them wrong
 * for 3.10 and 3.11. */
#ifndef TENON_NATIVE_PYTHON_API_H
#define TENON_NATIVE_PYTHON_API_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#endif
