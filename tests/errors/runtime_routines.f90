! What has no model in flang's runtime is refused, and never taken to have a zero derivative.
! error: `_FortranACppReduceComplex8Ref`
! error: the bits of an active floating-point value
module kernels
contains
  subroutine reduced(z)
    complex(8) :: z(3)
    z(1) = reduce(z, times)
  end subroutine

  pure complex(8) function times(a, b)
    complex(8), intent(in) :: a, b
    times = a*b
  end function

  subroutine punned(x)
    real(8) :: x(4)
    x = transfer(transfer(x, [0_8])/2, x)
  end subroutine
end module

program main
  use enzyme
  use kernels
  real(8) :: x(6), dx(6)
  call enzyme_autodiff(reduced, enzyme_dup, x, dx)
  call enzyme_autodiff(punned, enzyme_dup, x, dx)
end program
