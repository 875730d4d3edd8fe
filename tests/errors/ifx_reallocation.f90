! ifx reallocates the left side of an assignment in its runtime.
! routes: ifx-O0 ifx-O2
! flags: -standard-realloc-lhs
! error: for_realloc_lhs
subroutine f(x, y)
  real(8) :: x(3), y
  real(8), allocatable :: w(:)
  w = x * x
  y = sum(w)
end subroutine

program main
  use enzyme, only: enzyme_autodiff
  external f
  real(8) :: x(3) = 1, dx(3) = 0, y, dy = 1
  call enzyme_autodiff(f, x, dx, y, dy)
  print *, dx
end program
