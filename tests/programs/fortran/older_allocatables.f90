! Allocatables that are older than the hook call, in a module and in a constant argument, hold active values.
module model
  implicit none
  type :: workspace
    real(8), allocatable :: flux(:, :), weights(:)
  end type
  real(8), allocatable :: u(:), late(:)
  type(workspace) :: shared
contains
  subroutine f(own, x, y)
    type(workspace), intent(inout) :: own
    real(8), intent(in) :: x(4)
    real(8), intent(out) :: y
    integer :: step
    if (.not. allocated(late)) allocate (late(4))
    u(:) = x
    do step = 1, 3
      own%flux(:, 2) = own%weights*u**2
      shared%flux(:, 1) = sin(own%flux(:, 2))
      late(:) = u + shared%flux(:, 1)
      u(:) = late
    end do
    y = sum(u*late)
  end subroutine
end module

program main
  use enzyme
  use model
  implicit none
  type(workspace) :: own
  real(8) :: x(4), dx(4), step(4), y, dy, above, below
  integer :: i, round
  allocate (u(4), shared%flux(4, 1), own%flux(4, 2))
  own%weights = [0.3d0, -0.2d0, 0.1d0, 0.4d0]
  x = [0.5d0, 0.7d0, -0.4d0, 0.2d0]
  do round = 1, 2
    dx = 0; dy = 1
    call enzyme_autodiff(f, enzyme_const, own, enzyme_dup, x, dx, enzyme_dup, y, dy)
    do i = 1, 4
      step = 0; step(i) = 1
      call enzyme_fwddiff(f, enzyme_const, own, enzyme_dup, x, step, enzyme_dup, y, dy)
      call f(own, x + 1d-5*step, above); call f(own, x - 1d-5*step, below)
      if (.not. (abs(dx(i) - dy) < 1d-12 .and. abs(dy - (above - below)/2d-5) < 1d-8)) error stop 'wrong derivative'
    end do
  end do
  print '(a)', 'PASS'
end program
