/* Every kernel, with its dtypes. The includer defines KERNEL(name, ...). */
KERNEL(frame, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES)
KERNEL(frame_grad, TN_FLOATS, TN_COMPLEXES)
KERNEL(clip, TN_INTEGERS, TN_FLOATS)
KERNEL(clip_grad, TN_FLOATS)
KERNEL(requantize, TN_I8, TN_U8)
KERNEL(gaussian, TN_FLOATS, TN_COMPLEXES)
KERNEL(eigvals, TN_F32, TN_F64, TN_COMPLEXES)
