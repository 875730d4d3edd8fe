! The extensions of one type keep reals, integers and other polymorphic objects in the same place.
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 8, m = 8
  type, abstract :: curve
  contains
    procedure(evaluate), deferred :: at
  end type
  type, abstract :: stage
  contains
    procedure(transform), deferred :: apply
  end type
  abstract interface
    real(dp) function evaluate(self, t)
      import
      class(curve), intent(in) :: self
      real(dp), intent(in) :: t
    end function
    subroutine transform(self, y)
      import
      class(stage), intent(in) :: self
      real(dp), intent(inout) :: y(:)
    end subroutine
  end interface
  type, extends(curve) :: ramp
    real(dp) :: slope
  contains
    procedure :: at => ramp_at
  end type
  type, extends(stage) :: weighting
    real(dp), allocatable :: weights(:)
    class(curve), allocatable :: shape
    integer :: used
  contains
    procedure :: apply => weigh
  end type
  type, extends(stage) :: shuffle
    integer, allocatable :: order(:)
    real(dp) :: gain
  contains
    procedure :: apply => reorder
  end type
  type, extends(stage) :: bias
    class(curve), allocatable :: shape
    real(dp), allocatable :: shifts(:, :)
  contains
    procedure :: apply => shift
  end type
  type :: link
    class(stage), allocatable :: p
  end type
contains
  real(dp) function ramp_at(self, t)
    class(ramp), intent(in) :: self
    real(dp), intent(in) :: t
    ramp_at = tanh(self%slope*t)
  end function
  subroutine weigh(self, y)
    class(weighting), intent(in) :: self
    real(dp), intent(inout) :: y(:)
    y(self%used) = self%shape%at(sum(y*self%weights))
  end subroutine
  subroutine reorder(self, y)
    class(shuffle), intent(in) :: self
    real(dp), intent(inout) :: y(:)
    y = y(self%order)*self%gain
  end subroutine
  subroutine shift(self, y)
    class(bias), intent(in) :: self
    real(dp), intent(inout) :: y(:)
    y = y*self%shape%at(y(1)) + self%shifts(:, 1)
  end subroutine
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    type(link), allocatable :: chain(:)
    type(weighting) :: first
    type(shuffle) :: second
    type(bias) :: third
    integer :: i
    allocate (chain(3))
    first%weights = x; first%used = 3
    allocate (first%shape, source=ramp(x(1)))
    allocate (chain(1)%p, source=first)
    second%order = [2, 1, 4, 3, 8, 7, 6, 5]; second%gain = x(2)
    allocate (chain(2)%p, source=second)
    allocate (third%shape, source=ramp(x(3)))
    third%shifts = reshape(x, [n, 1])
    allocate (chain(3)%p, source=third)
    y = x
    do i = 1, size(chain)
      call chain(i)%p%apply(y)
    end do
  end subroutine
end module

module start
  use kernel, only: dp
  real(dp), parameter :: point(*) = [0.4_dp, 0.3_dp, 0.8_dp, -0.6_dp, 0.1_dp, 0.5_dp, -0.2_dp, 0.7_dp]
end module

include '../../support/jacobian_at.inc'
