! Robotics: the cost of an arm's path among obstacles, differentiated in its joint angles at each waypoint.
module geometry
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  type :: vector
    real(dp) :: x = 0, y = 0, z = 0
  end type vector

  type :: quaternion
    real(dp) :: w = 1
    type(vector) :: v
  end type quaternion

  interface operator(+)
    module procedure added
  end interface
  interface operator(-)
    module procedure subtracted
  end interface
  interface operator(*)
    module procedure scaled, composed
  end interface

contains

  elemental type(vector) function added(a, b)
    type(vector), intent(in) :: a, b

    added = vector(a%x + b%x, a%y + b%y, a%z + b%z)
  end function added

  elemental type(vector) function subtracted(a, b)
    type(vector), intent(in) :: a, b

    subtracted = vector(a%x - b%x, a%y - b%y, a%z - b%z)
  end function subtracted

  elemental type(vector) function scaled(s, a)
    real(dp), intent(in) :: s
    type(vector), intent(in) :: a

    scaled = vector(s*a%x, s*a%y, s*a%z)
  end function scaled

  elemental real(dp) function dot(a, b)
    type(vector), intent(in) :: a, b

    dot = a%x*b%x + a%y*b%y + a%z*b%z
  end function dot

  elemental type(vector) function cross(a, b)
    type(vector), intent(in) :: a, b

    cross = vector(a%y*b%z - a%z*b%y, a%z*b%x - a%x*b%z, a%x*b%y - a%y*b%x)
  end function cross

  elemental type(quaternion) function composed(p, q)
    type(quaternion), intent(in) :: p, q

    composed = quaternion(p%w*q%w - dot(p%v, q%v), p%w*q%v + q%w*p%v + cross(p%v, q%v))
  end function composed

  elemental type(vector) function rotated(q, a)
    type(quaternion), intent(in) :: q
    type(vector), intent(in) :: a

    rotated = a + 2.0_dp*cross(q%v, cross(q%v, a) + q%w*a)
  end function rotated

end module geometry

module arm_model
  use geometry
  implicit none

  type :: link
    type(vector) :: axis, offset
  end type link

  type :: scene
    type(link), allocatable :: links(:)
    type(vector), allocatable :: obstacles(:)
    real(dp) :: clearance
  end type scene

contains

  pure function joint_positions(links, angles) result(joints)
    type(link), intent(in) :: links(:)
    real(dp), intent(in) :: angles(:)
    type(vector) :: joints(size(links)), tip
    type(quaternion) :: attitude
    integer :: i

    tip = vector()
    attitude = quaternion(1, vector())
    do i = 1, size(links)
      attitude = attitude*quaternion(cos(angles(i)/2), sin(angles(i)/2)*links(i)%axis)
      tip = tip + rotated(attitude, links(i)%offset)
      joints(i) = tip
    end do
  end function joint_positions

  elemental real(dp) function intrusion(point, obstacle, clearance)
    type(vector), intent(in) :: point, obstacle
    real(dp), intent(in) :: clearance

    intrusion = max(clearance - sqrt(dot(point - obstacle, point - obstacle)), 0.0_dp)**2
  end function intrusion

  subroutine path_cost(world, waypoints, angles, cost)
    type(scene), intent(in) :: world
    integer, intent(in) :: waypoints
    real(dp), intent(in) :: angles(size(world%links), waypoints)
    real(dp), intent(out) :: cost
    type(vector) :: joints(size(world%links)), before(size(world%links))
    integer :: t, i

    cost = 0
    before = joint_positions(world%links, angles(:, 1))
    do t = 2, waypoints
      joints = joint_positions(world%links, angles(:, t))
      cost = cost + sum(dot(joints - before, joints - before))
      do i = 1, size(joints)
        cost = cost + sum(intrusion(joints(i), world%obstacles, world%clearance))
      end do
      before = joints
    end do
  end subroutine path_cost

end module arm_model

include '../harness.f90'

module robot_arm_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use arm_model, only: scene, link, vector, path_cost
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  type(scene) :: world
  integer :: joints, obstacles, waypoints

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    type(vector), parameter :: axes(0:2) = [vector(1, 0, 0), vector(0, 1, 0), vector(0, 0, 1)]
    real(dp) :: centre(3)
    integer :: i

    sizes = '7 6 30'
    if (large) sizes = '7 16 1200'
    read (sizes, *) joints, obstacles, waypoints
    world%links = [(link(axes(mod(i, 3)), vector(0.05_dp, 0, 0.25_dp)), i=1, joints)]
    world%clearance = 0.5_dp
    allocate (world%obstacles(obstacles))
    do i = 1, obstacles
      centre = uniform(3, -0.8_dp, 0.8_dp)
      world%obstacles(i) = vector(centre(1), centre(2), centre(3) + 0.7_dp)
    end do
    x0 = uniform(joints*waypoints, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call path_cost(world, waypoints, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(path_cost, enzyme_const, world, enzyme_const, waypoints, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(path_cost, enzyme_const, world, enzyme_const, waypoints, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module robot_arm_problem

program main
  use harness, only: benchmark
  use robot_arm_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
