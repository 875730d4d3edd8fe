! A chain of polymorphic stages whose components lie on top of each other, reached by `select type` and by binding.
! more routes: lto-O0 lto-O2
module stages
  implicit none
  type, abstract :: curve
  contains
    procedure(evaluate), deferred :: apply
  end type
  type, extends(curve) :: wave
  contains
    procedure :: apply => apply_wave
  end type
  ! Its binding has the same place and arguments as a curve's, and no derivative.
  type :: scrambler
  contains
    procedure :: apply => scramble
  end type

  type, abstract :: stage
  end type
  type, extends(stage) :: scaling
    real(8), allocatable :: output(:), factors(:)
  end type
  type, extends(stage) :: bending
    integer :: calls = 0
    class(curve), allocatable :: shape
    real(8), allocatable :: output(:)
  end type
  type :: link
    class(stage), allocatable :: p
  end type

  abstract interface
    subroutine evaluate(self, x)
      import curve
      class(curve), intent(in) :: self
      real(8), intent(inout) :: x(:)
    end subroutine
  end interface
contains
  subroutine apply_wave(self, x)
    class(wave), intent(in) :: self
    real(8), intent(inout) :: x(:)
    x = sin(x)
  end subroutine

  subroutine scramble(self, x)
    class(scrambler), intent(in) :: self
    real(8), intent(inout) :: x(:)
    x(1) = transfer(transfer(x(1), 0_8)/3, 0d0)
  end subroutine

  subroutine run(chain, x)
    type(link), intent(inout) :: chain(3)
    real(8), intent(inout) :: x(2)
    integer :: i
    do i = 1, size(chain)
      select type (it => chain(i)%p)
      type is (scaling)
        it%output = it%factors*x
        x = it%output
      type is (bending)
        it%calls = it%calls + 1
        it%output = x
        call it%shape%apply(it%output)
        x = it%output
      end select
    end do
  end subroutine
end module

program main
  use enzyme
  use stages
  implicit none
  real(8), parameter :: start(2) = [0.3d0, -0.7d0], a(2) = [2d0, 3d0], b(2) = [0.5d0, -4d0]
  type(link) :: chain(3)
  type(bending) :: bend
  real(8) :: x(2), dx(2)
  allocate (wave :: bend%shape)
  allocate (chain(1)%p, source=scaling(start, a))
  allocate (chain(2)%p, source=bend)
  allocate (chain(3)%p, source=scaling(start, b))
  x = start; dx = 1
  call enzyme_fwddiff(run, enzyme_const, chain, enzyme_dup, x, dx)
  if (.not. all(abs(dx - a*b*cos(a*start)) < 1d-12)) error stop 'forward'
  x = start; dx = 1
  call enzyme_autodiff(run, enzyme_const, chain, enzyme_dup, x, dx)
  if (.not. all(abs(dx - a*b*cos(a*start)) < 1d-12)) error stop 'reverse'
  print '(a)', 'PASS'
end program
