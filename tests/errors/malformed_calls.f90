! The mistakes that an implicit interface lets through.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O2
! error: argument 1 of `kernels::by_value`: it is passed as ptr, but must be double. In Fortran, an argument with the value
! error: argument 2 of `kernels::counted`: its shadow is missing
! error: argument 2 of `kernels::counted`: enzyme_out needs a real that is passed by value
! error: the call has 1 more argument than `kernels::counted` needs
! error: the seed is passed as i32, but must be double
module kernels
contains
  real(8) function by_value(x)
    real(8), value :: x
    by_value = x*x
  end function
  real(8) function counted(n, x)
    real(8) :: x
    counted = n*x
  end function
end module

program main
  use enzyme
  use kernels
  real(8) :: x, dx
  integer(8) :: tape
  call enzyme_autodiff(by_value, x)
  call enzyme_autodiff(counted, 3, x, dx)
  call enzyme_autodiff(counted, enzyme_const, 3, enzyme_out, x)
  call enzyme_autodiff(counted, enzyme_const, 3, x, dx, dx)
  call enzyme_reverse(counted, enzyme_const, 3, x, dx, 1, tape)
end program
