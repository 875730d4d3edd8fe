! The mistakes that an implicit interface lets through.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O2
! error: argument 1 of `kernels::by_value`: it is passed as ptr, but must be double. In Fortran, an argument with the value
! error: argument 2 of `kernels::counted`: its shadow is missing
! error: argument 2 of `kernels::counted`: enzyme_out needs a real that is passed by value
! error: the call has 1 more argument than `kernels::counted` needs
! error: the seed is passed as i32, but must be double
! error: argument 3 of `kernels::named`: its shadow is missing
! error: argument 2 of `kernels::twice`: it is missing. If that is a function with an array
! error: only some character arguments have shadows
! error: argument 2 of `kernels::counted`: it is double, but its shadow is float
! error: the shadow of argument 2 has 16 bytes, but at least 24 are used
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
  subroutine named(name, x, y)
    character(*) :: name
    real(8) :: x, y
    y = len(name)*x
  end subroutine
  subroutine joined(left, right)
    character(*) :: left, right
    left = right
  end subroutine
  function twice(x)
    real(8) :: x, twice(2)
    twice = x
  end function
  real(8) function total(n, x)
    real(8) :: x(n)
    total = sum(x**2)
  end function
end module

program main
  use enzyme
  use kernels
  real(8) :: x, dx, three(3), two(2)
  integer(8) :: tape
  call enzyme_autodiff(by_value, x)
  call enzyme_autodiff(counted, 3, x, dx)
  call enzyme_autodiff(counted, enzyme_const, 3, enzyme_out, x)
  call enzyme_autodiff(counted, enzyme_const, 3, x, dx, dx)
  call enzyme_reverse(counted, enzyme_const, 3, x, dx, 1, tape)
  call enzyme_autodiff(named, 'ab', x, dx, x, dx)
  call enzyme_autodiff(twice, x, dx)
  call enzyme_autodiff(joined, 'a', 'a', enzyme_const, 'abc')
  call enzyme_fwddiff(counted, enzyme_const, 3, x, 1.0)
  call enzyme_autodiff(total, enzyme_const, 3, three, two)
  ! This shadow is long enough.
  call enzyme_autodiff(total, enzyme_const, 2, three, two)
end program
