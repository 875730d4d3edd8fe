! Pointers that were aimed before the hook: memory is written under one name and read under another.
! routes: plugin-O0 plugin-O2 opt-O2
#include "../../support/check.inc"

module kernels
  implicit none
  type :: part
    type(whole), pointer :: owner
    real(8) :: value
  end type
  type :: whole
    real(8) :: scale
    type(part) :: parts(2)
  end type
  type(whole), target :: model
  real(8), target :: fixed(80)
  real(8), allocatable, target :: pool(:)
  real(8), pointer :: view(:), old(:), new(:)
contains
  subroutine aim()
    allocate (pool(160), source=0.3d0)
    view => fixed
    old => pool(:80)
    new => pool(81:)
    model%parts(1)%owner => model
    model%parts(2)%owner => model
  end subroutine

  subroutine views(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    fixed(:n) = x*x
    old(:n) = view(:n)*x
    pool(81:80 + n) = sin(pool(:n))
    y = y*new(:m)
  end subroutine

  subroutine back_pointers(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    model%scale = x(1)**2
    model%parts%value = x(2:3)
    y = y*model%parts(2)%value*model%parts(2)%owner%scale
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  call aim()
  CHECK(views)
  CHECK(back_pointers)
  print '(a)', 'PASS'
end program
